// From the number of an item to its place, through nested loops.
#pragma once

#include <cstdint>

#include "backends/cuda/divider.hpp"
#include "backends/cuda/nest.hpp"

namespace restride::cuda {

// Offsets are always 64-bit, which costs a GPU little. Only dividing is worth narrowing.
struct Place {
  int64_t src = 0;
  int64_t dst = 0;
  int scale = 0;
};

template <class Index>
struct Step {
  Divider<Index> extent;
  int scale_stride = 0;
  int64_t src_stride = 0;
  int64_t dst_stride = 0;

  static Step of(const Loop& loop) {
    return {Divider<Index>::by(loop.extent), static_cast<int>(loop.scale_stride), loop.src_stride,
            loop.dst_stride};
  }

  // Takes this loop's digit off `item`, and moves `place` by it.
  __host__ __device__ Index advance(Index& item, Place& place) const {
    const Index digit = extent.take_digit(item);
    place.src += static_cast<int64_t>(digit) * src_stride;
    place.dst += static_cast<int64_t>(digit) * dst_stride;
    place.scale += static_cast<int>(digit) * scale_stride;
    return digit;
  }
};

// Leaves room for the idle threads of a last block below a Divider's top bit.
inline constexpr int64_t kMaxNarrowCount = INT32_MAX - (1 << 16);

template <class Index>
struct Walk {
  Index count = 1;
  int depth = 0;
  Step<Index> steps[kMaxLoops];

  static Walk of(const Nest& nest) {
    Walk walk;
    walk.count = static_cast<Index>(nest.count());
    for (const Loop& loop : nest) walk.steps[walk.depth++] = Step<Index>::of(loop);
    return walk;
  }
};

}  // namespace restride::cuda
