// Runs a schedule, and shares any other work of the CPU back end among threads.
#pragma once

#include <algorithm>

#include "backends/cpu/schedule.hpp"
#include "runtime/parallel.hpp"
#include "runtime/prepared_pass.hpp"

namespace restride::cpu {

// Its size is fixed, so a thread allocates it once for all plans. Only the pages that are used
// become resident.
struct Scratch {
  // The odd lines keep the parts from starting in one set of the cache.
  alignas(kLineBytes) std::byte parts[kPlaceCount - kScaleRow][kScratchBytes + 13 * kLineBytes];
  PartialLines partial;

  std::byte* at(Place place) { return parts[place - kScaleRow]; }
  // A thread that has streamed must call this before its output is read.
  void finish_streaming(const Simd& simd);
};

// Calls body(begin, end) on ranges that cover [0, count), which is worth so many threads. Each of
// them gets up to `tasks_each`, so that the others can make up for a slow one.
template <class Body>
void parallelize(Executor* executor, int64_t count, int64_t shares, int64_t tasks_each,
                 const Body& body) {
  if (shares < 2) return body(0, count);
  Executor& pool = executor != nullptr ? *executor : default_executor();
  const int64_t threads = std::min<int64_t>(shares, pool.concurrency());
  if (threads < 2) return body(0, count);
  parallel_for(pool, count, static_cast<int>(threads * tasks_each), body);
}

void run_schedule(const Schedule& schedule, const PassArgs& args);

}  // namespace restride::cpu
