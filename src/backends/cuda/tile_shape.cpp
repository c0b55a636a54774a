#include "backends/cuda/tile_shape.hpp"

#include <cstdlib>
#include <numeric>

#include "backends/cuda/tiling.hpp"

namespace restride::cuda {
namespace {

// Small enough for a multiprocessor to hold many blocks, so that some load while others store.
constexpr int64_t kMaxTileBytes = 24 << 10;

// Widens `shape` until this side's innermost loops span about `run` units. Each cut is a multiple
// of its loop's number in `steps`, so that it falls between sectors on both sides.
void cover(const Nest& nest, const LoopOrder& side, int run, TileShape& shape, TileShape& steps) {
  int units = 1;
  for (int depth = 0; depth < nest.size() && units < run; ++depth) {
    const int loop = side.loops[depth];
    const int64_t extent = nest[loop].extent;
    const int boundary = std::min(kSectorBytes, run * side.unit_bytes);
    steps[loop] = std::max(steps[loop], steps_to_align(int64_t{units} * side.unit_bytes, boundary));
    const int64_t size =
        round_up(std::max<int64_t>(divide_up(run, units), shape[loop]), steps[loop]);
    // Better one tile that is somewhat too long than a second that is mostly empty.
    shape[loop] = static_cast<int>(extent <= size + size / 2 ? extent : size);
    if (shape[loop] < extent) return;
    units *= shape[loop];
  }
}

bool fits(const Nest& nest, const TileShape& shape, int unit_bytes) {
  int64_t bytes = unit_bytes;
  int axes = 0;
  for (int loop = 0; loop < nest.size() && bytes <= kMaxTileBytes; ++loop) {
    bytes *= shape[loop];
    axes += shape[loop] > 1 ? 1 : 0;
  }
  return bytes <= kMaxTileBytes && axes <= kMaxTileAxes;
}

}  // namespace

LoopOrder LoopOrder::of(const Nest& nest, int64_t Loop::*stride, int unit_bytes) {
  LoopOrder order{stride, unit_bytes, {}};
  std::iota(order.loops.begin(), order.loops.end(), 0);
  std::sort(order.loops.begin(), order.loops.begin() + nest.size(),
            [&](int a, int b) { return std::abs(nest[a].*stride) < std::abs(nest[b].*stride); });
  return order;
}

TileShape choose_tile_shape(const Nest& nest, const LoopOrder& src, const LoopOrder& dst) {
  const int unit_bytes = std::max(src.unit_bytes, dst.unit_bytes);
  TileShape best;
  best.fill(1);
  const auto try_runs = [&](int src_run, int dst_run) {
    TileShape shape;
    shape.fill(1);
    TileShape steps = shape;
    cover(nest, src, src_run, shape, steps);
    cover(nest, dst, dst_run, shape, steps);
    const bool good = fits(nest, shape, unit_bytes);
    if (good) best = shape;
    return good;
  };
  int src_run = 1;
  int dst_run = 1;
  for (int64_t bytes = 2; bytes <= kMaxTileBytes; bytes *= 2) {
    if (bytes > dst.unit_bytes && try_runs(src_run, 2 * dst_run)) dst_run *= 2;
    if (bytes > src.unit_bytes && try_runs(2 * src_run, dst_run)) src_run *= 2;
  }
  return best;
}

}  // namespace restride::cuda
