// Spreading a range of work over an executor.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>

#include "restride/executor.hpp"

namespace restride {

// Cuts [0, count) into `parts` even pieces, and calls body(begin, end) on each. An exception
// reaches the caller, and never the executor.
template <class Body>
void parallel_for(Executor& executor, int64_t count, int parts, const Body& body) {
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto boundary = [&](int64_t part) {
    return count / parts * part + std::min(part, count % parts);
  };
  auto run_part = [&](int part) {
    try {
      body(boundary(part), boundary(part + 1));
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  using RunPart = decltype(run_part);
  executor.run(parts, {[](void* f, int part) { (*static_cast<RunPart*>(f))(part); }, &run_part});
  if (failure) std::rethrow_exception(failure);
}

}  // namespace restride
