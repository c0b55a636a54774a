// All that the CPU back end knows of a processor.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/simd/simd.hpp"

namespace restride::cpu {

struct Tuning {
  const Simd* simd = nullptr;  // Null on a processor with none of our instruction sets.
  int64_t l1_bytes = 0;
  int64_t l2_bytes = 0;
  // A pass that reads and writes this many bytes in all is written past the cache.
  int64_t stream_bytes = 0;
  // Work is given to another thread only in shares of at least this many bytes.
  int64_t thread_bytes = 0;
  // A schedule has enough blocks for so many. It runs on any number.
  int64_t threads = 1;
};

// The instruction sets of this build that the processor has, the best first.
std::span<const Simd* const> instruction_sets();

// This processor's, found at the first call. Tests put others in its place.
Tuning& tuning();

}  // namespace restride::cpu
