// How the CPU back end shares work among threads.
#pragma once

#include <algorithm>

#include "backends/cpu/machine.hpp"
#include "runtime/parallel.hpp"

namespace restride::cpu {

// Calls body(begin, end) on parts of [0, count), which together write about `bytes`.
template <class Body>
void spread(Executor* executor, int64_t count, int64_t bytes, const Body& body) {
  // Several long tasks for each thread let the others make up for one that is held up.
  constexpr int64_t kLongTask = 16;
  constexpr int64_t kMostTasksEach = 16;
  const int64_t shares = std::min(count, bytes / machine().thread_bytes);
  if (shares < 2) return body(0, count);
  Executor& pool = executor != nullptr ? *executor : default_executor();
  const int64_t threads = std::min<int64_t>(shares, pool.concurrency());
  if (threads < 2) return body(0, count);
  const int64_t each = std::clamp<int64_t>(shares / threads / kLongTask, 1, kMostTasksEach);
  parallel_for(pool, count, static_cast<int>(threads * each), body);
}

}  // namespace restride::cpu
