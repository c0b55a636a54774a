// How large a tile is along each loop.
#pragma once

#include <array>

#include "backends/cuda/nest.hpp"

namespace restride::cuda {

// One side's view of the loops.
struct LoopOrder {
  int64_t Loop::*stride;
  int unit_bytes;
  std::array<int, kMaxLoops> loops;  // From the shortest stride to the longest.

  static LoopOrder of(const Nest& nest, int64_t Loop::*stride, int unit_bytes);
};

using TileShape = std::array<int, kMaxLoops>;

// The tile with the longest runs on both sides that fits. It cuts at most two loops.
TileShape choose_tile_shape(const Nest& nest, const LoopOrder& src, const LoopOrder& dst);

inline constexpr int kSectorBytes = 32;

// How many steps of `step_bytes` make a multiple of `bytes`, which is a power of two.
constexpr int steps_to_align(int64_t step_bytes, int bytes) {
  return bytes / static_cast<int>(std::min<int64_t>(step_bytes & -step_bytes, bytes));
}

}  // namespace restride::cuda
