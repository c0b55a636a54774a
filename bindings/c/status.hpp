// Keeps exceptions out of C.
#pragma once

#include "base/check.hpp"
#include "restride/restride.h"

namespace restride::c {

// Records the message of the exception that is being handled.
restride_status current_failure() noexcept;

template <class Work>
restride_status guarded(const Work& work) noexcept {
  try {
    work();
    return RESTRIDE_OK;
  } catch (...) {
    return current_failure();
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail("{} is NULL", name);
  return *pointer;
}

}  // namespace restride::c
