#include "backends/cuda/byte_matrix.hpp"

#include "backends/cuda/runtime.hpp"
#include "plan/loops.hpp"

namespace restride::cuda {
namespace {

Cut cut_into_byte_tiles(const Loop& loop) {
  const int64_t count = divide_up(loop.extent, kByteTileSide);
  return {WalkLoop::of(multiple_of(loop, kByteTileSide, count)), kByteTileSide,
          static_cast<int>(loop.extent - (count - 1) * kByteTileSide)};
}

}  // namespace

std::optional<ByteMatrices> plan_byte_matrices(const CopyPlan& plan) {
  if (plan.element_bytes != 1 || plan.conversion) return {};
  const Nest nest(plan);
  const auto contiguous = [&](Side stride) {
    return std::find_if(nest.begin(), nest.end(), [&](const Loop& loop) {
      return loop.*stride == 1 && loop.extent >= kByteTileSide / 2;
    });
  };
  const Loop* columns = contiguous(&Loop::src_stride);
  const Loop* rows = contiguous(&Loop::dst_stride);
  if (columns == nest.end() || rows == nest.end() || columns == rows) return {};
  Nest outer;
  for (const Loop& loop : nest) {
    if (&loop != columns && &loop != rows) outer.add(loop);
  }
  const int64_t tiles = divide_up(columns->extent, kByteTileSide) *
                        divide_up(rows->extent, kByteTileSide) * outer.count();
  if (tiles > kMaxBlocks) return {};
  return ByteMatrices{cut_into_byte_tiles(*columns),
                      cut_into_byte_tiles(*rows),
                      Walk::of(outer),
                      rows->src_stride,
                      columns->dst_stride,
                      tiles};
}

}  // namespace restride::cuda
