// A matrix whose rows are contiguous in the source, and whose columns are in the destination.
// Either side may span several short loops, since rows are found through tables of offsets.
#include <algorithm>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/machine.hpp"

namespace restride::cpu {
namespace {

// Takes the loop that continues a side's contiguous run. `rows` has the other side's offsets.
bool lengthen(CopyPlan& tile, Side side, Side other, std::vector<int64_t>& rows) {
  const auto loop = take_loop(tile, side, tile.element_bytes * std::ssize(rows));
  if (loop) extend_offsets(rows, loop->extent, *loop.*other);
  return loop.has_value();
}

// Whether so many rows start in the same set of the L1 cache that they would evict each other.
// That cache has 64 sets of at least 8 lines.
bool crowd_a_cache_set(const std::vector<int64_t>& rows) {
  constexpr uint64_t kSets = 64;
  constexpr int kFreeWays = 6;
  int lines[kSets] = {};
  return std::any_of(rows.begin(), rows.end(), [&](int64_t row) {
    return ++lines[static_cast<uint64_t>(row) / kLineBytes % kSets] > kFreeWays;
  });
}

}  // namespace

TileFunction match_transpose(CopyPlan& tile) {
  const Simd* simd = machine().simd;
  const int64_t bytes = tile.element_bytes;
  const bool has_pixels = bytes == 3 || bytes == 6 || bytes == 12;
  if (simd == nullptr || !(has_pixels || has_vector_elements(tile))) return {};
  TransposeJob job{{0}, {0}, false, {}};
  const auto taller = [&] {
    return lengthen(tile, &Loop::dst_stride, &Loop::src_stride, job.src_rows);
  };
  const auto wider = [&] {
    return lengthen(tile, &Loop::src_stride, &Loop::dst_stride, job.dst_rows);
  };
  // A loop that continues both sides is given to the shorter side.
  while (job.src_rows.size() <= job.dst_rows.size() ? taller() || wider() : wider() || taller()) {
  }
  // Two lanes hold 24 bytes of pixels.
  const int64_t least = (has_pixels ? 24 : kLaneBytes) / bytes;
  if (std::ssize(job.src_rows) < least || std::ssize(job.dst_rows) < least) return {};
  job.packs = std::ssize(job.dst_rows) * bytes >= kLineBytes && crowd_a_cache_set(job.src_rows);
  const auto routine = simd->transpose(bytes);
  return make_tile_function(routine, std::move(job), tile);
}

}  // namespace restride::cpu
