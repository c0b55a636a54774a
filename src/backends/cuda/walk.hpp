// Finds where a numbered item lies, by taking one digit off its number for each loop.
#pragma once

#include <cstdint>

#include "backends/cuda/divider.hpp"
#include "backends/cuda/nest.hpp"

namespace restride::cuda {

// Offsets are 64-bit, which costs a GPU little. Only the divisions gain from 32 bits.
struct Place {
  int64_t src = 0;
  int64_t dst = 0;
  int scale = 0;
  int entry = 0;  // In the table of indices, or among the sources of a bundle.
};

struct WalkLoop {
  Divider<uint32_t> extent;
  int scale_stride = 0;
  int table_stride = 0;
  int64_t src_stride = 0;
  int64_t dst_stride = 0;

  static WalkLoop of(const Loop& loop) {
    return {Divider<uint32_t>::by(loop.extent), static_cast<int>(loop.scale_stride),
            static_cast<int>(loop.table_stride), loop.src_stride, loop.dst_stride};
  }

  template <class Steps>
  __host__ __device__ void move(Place& place, Steps steps) const {
    place.src += steps * src_stride;
    place.dst += steps * dst_stride;
    place.scale += static_cast<int>(steps) * scale_stride;
    place.entry += static_cast<int>(steps) * table_stride;
  }

  // Takes this loop's digit off `item`, and moves `place` by it.
  __host__ __device__ uint32_t advance(uint32_t& item, Place& place) const {
    const uint32_t digit = extent.take_digit(item);
    move(place, digit);
    return digit;
  }
};

// The loops over the blocks of a grid.
struct Walk {
  int depth = 0;
  WalkLoop loops[31];  // Each at least doubles the count.

  static Walk of(const Nest& nest) {
    Walk walk;
    for (const Loop& loop : nest) walk.loops[walk.depth++] = WalkLoop::of(loop);
    return walk;
  }
};

}  // namespace restride::cuda
