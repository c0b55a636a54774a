// Finds where a numbered item lies, by taking one digit off its number for each loop.
#pragma once

#include <cstdint>
#include <limits>

#include "backends/cuda/divider.hpp"
#include "backends/cuda/nest.hpp"

namespace restride::cuda {

// Offsets are always 64-bit, which costs a GPU little. Only the divisions gain from 32 bits.
struct Place {
  int64_t src = 0;
  int64_t dst = 0;
  int scale = 0;
  int entry = 0;  // In the table of indices.
};

template <class Index>
struct WalkLoop {
  Divider<Index> extent;
  int scale_stride = 0;
  int table_stride = 0;
  int64_t src_stride = 0;
  int64_t dst_stride = 0;

  static WalkLoop of(const Loop& loop) {
    return {Divider<Index>::by(loop.extent), static_cast<int>(loop.scale_stride),
            static_cast<int>(loop.table_stride), loop.src_stride, loop.dst_stride};
  }

  // Takes this loop's digit off `item`, and moves `place` by it.
  __host__ __device__ Index advance(Index& item, Place& place) const {
    const Index digit = extent.take_digit(item);
    place.src += static_cast<int64_t>(digit) * src_stride;
    place.dst += static_cast<int64_t>(digit) * dst_stride;
    place.scale += static_cast<int>(digit) * scale_stride;
    place.entry += static_cast<int>(digit) * table_stride;
    return digit;
  }
};

// In the kernels without shared memory, each thread of a block takes a batch of items.
inline constexpr int kBatchThreads = 256;
inline constexpr int kBatch = 4;

inline int64_t batch_blocks(const Nest& nest) {
  return divide_up(nest.count(), int64_t{kBatchThreads} * kBatch);
}

// Leaves room for the idle threads of a last block below a Divider's top bit.
inline constexpr int64_t kMaxNarrowCount = INT32_MAX - (1 << 16);

template <class Index>
struct Walk {
  Index count = 1;
  int depth = 0;
  // Each loop at least doubles the count. Every launch carries them all, so there are no more.
  WalkLoop<Index> loops[std::numeric_limits<Index>::digits - 1];

  static Walk of(const Nest& nest) {
    Walk walk;
    walk.count = static_cast<Index>(nest.count());
    for (const Loop& loop : nest) walk.loops[walk.depth++] = WalkLoop<Index>::of(loop);
    return walk;
  }
};

}  // namespace restride::cuda
