// Keeps exceptions out of C, and C's bad pointers out of the core. `name` is for errors.
#pragma once

#include <span>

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
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail("{} is NULL", name);
  return *pointer;
}

template <class T>
std::span<const T> to_span(const T* values, int64_t count, std::string_view name) {
  if (count < 0) fail("{} has a negative length, {}", name, count);
  if (count == 0) return {};
  return {&required(values, name), static_cast<size_t>(count)};
}

}  // namespace restride::c
