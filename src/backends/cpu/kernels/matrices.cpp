// The kernels for rows that are contiguous on one side, and whose columns are on the other. The
// rows may come from several short loops, and lie anywhere.
#include <algorithm>
#include <bit>

#include "backends/cpu/stage.hpp"

namespace restride::cpu {
namespace {

bool suits_vectors(const Nest& nest) {
  return nest.bytes <= 8 && (nest.bytes & (nest.bytes - 1)) == 0 && nest.loops.size() >= 2;
}

// The loops of one side's run, from the innermost.
struct MatrixSide {
  explicit MatrixSide(Side which) : side(which) {}

  Side side;
  Loops loops;
  int64_t length = 1;

  bool lengthen(Nest& nest) {
    const std::optional<Loop> loop = nest.take(side, nest.bytes * length);
    if (!loop) return false;
    loops.push_back(*loop);
    length *= loop->extent;
    return true;
  }
};

// Takes the loops within a pixel, and then the one that runs along both the pixels and the rows.
void offer_rows(Nest nest, const Simd& simd, Side pixel_side, Side row_side, Stage& best) {
  constexpr Cost kShuffles[kMaxRows + 1] = {0, 0, 2, 4, 3, 6, 5, 7, 4};
  const int64_t vector = std::min(simd.vector_bytes, 2 * kLaneBytes);
  MatrixSide pixels(pixel_side);
  do {
    if (pixels.length > kMaxRows || !pixels.lengthen(nest)) return;
  } while (pixels.loops.back().*row_side != nest.bytes);
  const int64_t bytes = pixels.loops.back().extent * nest.bytes;
  pixels.loops.pop_back();
  const int64_t count = element_count(pixels.loops);
  if (count < 2 || bytes < vector) return;
  const auto routine = pixel_side == &Loop::dst_stride ? simd.interleave : simd.deinterleave;
  const Offer offer{nest.loops, 6 + static_cast<Cost>(ceil_div(bytes, vector) * count) *
                                        (3.5 + kShuffles[count])};
  if (!offer.beats(best, routine(nest.bytes, count), nest.start)) return;
  best.job.bytes = bytes;
  list_offsets(pixels.loops, row_side, best.job.sources);
}

}  // namespace

void offer_interleave(const Nest& nest, const Simd* simd, Stage& best) {
  if (!suits_vectors(nest) || nest.loops.back().extent > kMaxRows) return;
  offer_rows(nest, *simd, &Loop::dst_stride, &Loop::src_stride, best);
}

void offer_deinterleave(const Nest& nest, const Simd* simd, Stage& best) {
  if (!suits_vectors(nest) || std::abs(nest.loops.back().src_stride) > kMaxRows * nest.bytes)
    return;
  offer_rows(nest, *simd, &Loop::src_stride, &Loop::dst_stride, best);
}

void offer_transpose(const Nest& whole, const Simd* simd, Stage& best) {
  if (!suits_vectors(whole)) return;
  Nest nest = whole;
  MatrixSide rows{&Loop::dst_stride};
  MatrixSide columns{&Loop::src_stride};
  // A loop that continues both sides is given to the shorter one.
  while (rows.length <= columns.length ? rows.lengthen(nest) || columns.lengthen(nest)
                                       : columns.lengthen(nest) || rows.lengthen(nest)) {
  }
  const int64_t side = kLaneBytes / nest.bytes;
  if (std::min(rows.length, columns.length) < side) return;
  const Cost before = best.cost;
  for (int64_t vector = simd->vector_bytes; vector >= kLaneBytes; vector /= 2) {
    const int64_t wide = column_bytes(vector) / nest.bytes;
    if (rows.length * nest.bytes < vector || columns.length < wide) continue;
    const int64_t vectors = ceil_div(rows.length * nest.bytes, vector) * wide;
    const int64_t loads = vector / column_bytes(vector);
    const int shuffles = std::countr_zero(static_cast<uint64_t>(wide));
    const auto each = static_cast<Cost>(2 + shuffles + 2 * loads);
    const Cost column = 10 + static_cast<Cost>(vectors) * each;
    const Offer offer{nest.loops, 10 + static_cast<Cost>(ceil_div(columns.length, wide)) * column};
    offer.beats(best, simd->transpose(nest.bytes, vector), nest.start);
  }
  if (best.cost >= before) return;
  best.job.bytes = rows.length * nest.bytes;
  list_offsets(rows.loops, &Loop::src_stride, best.job.sources);
  list_offsets(columns.loops, &Loop::dst_stride, best.job.destinations);
}

}  // namespace restride::cpu
