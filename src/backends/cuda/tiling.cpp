#include "backends/cuda/tiling.hpp"

#include <array>
#include <cstdlib>

#include "backends/cuda/runtime.hpp"
#include "backends/cuda/tile_shape.hpp"

namespace restride::cuda {
namespace {

// With the largest tile, both tables stay within the 48 KiB that any launch may ask for.
constexpr int kMaxRows = 512;
constexpr int kBanks = 32;
constexpr int kBankBytes = 4;

// A loop as one side of the tile sees it.
struct Span {
  int size = 1;
  int last_size = 1;
  int cut = kNotCut;
  TileOffset stride;
};

// The tile's loops in one side's order.
struct Spans {
  std::array<Span, kMaxTileAxes> at;
  int count = 0;
  int unit_bytes = 1;
  int outer_alignment = kWidestAccess;  // Of the loops that the tile does not span.
  TileOffset origin;
};

// The widest access that never straddles two runs, and is aligned in each.
int widest_access(const Spans& spans) {
  int64_t run = spans.unit_bytes;
  int64_t bits = 0;
  bool contiguous = true;
  for (int i = 0; i < spans.count; ++i) {
    const Span& span = spans.at[i];
    contiguous = contiguous && span.stride.global == run;
    if (!contiguous) {
      bits |= span.stride.global;
      continue;
    }
    if (span.cut != kNotCut) bits |= run * span.last_size;
    contiguous = span.cut == kNotCut;
    run *= span.size;
  }
  return std::min(spans.outer_alignment, alignment_of(bits | run));
}

TileAxis axis_of(int64_t size, int cut, const TileOffset& stride) {
  return {Divider<uint32_t>::by(size), cut, stride};
}

// Sees the spans as rows of at most one access for each thread. False if they do not divide so.
bool divide_into_rows(const Spans& spans, int access_units, TileSide& side) {
  const int room = kTileThreads * access_units;
  int divided = 0;
  int inner = 1;
  for (; divided + 1 < spans.count; ++divided) {
    const Span& span = spans.at[divided];
    if (span.cut != kNotCut || inner * span.size >= room) break;
    side.axes[divided] = axis_of(span.size, kNotCut, span.stride);
    inner *= span.size;
  }
  const Span& span = spans.at[divided];
  const int sector_step = steps_to_align(int64_t{inner} * spans.unit_bytes, kSectorBytes);
  const int step = sector_step * inner <= room ? sector_step : steps_to_align(inner, access_units);
  const int longest = inner * span.size <= room ? span.size : room / inner / step * step;
  if (longest == 0 || inner * span.size % access_units != 0) return false;
  const auto parts = static_cast<int>(divide_up(span.size, longest));
  const auto part =
      static_cast<int>(std::min<int64_t>(longest, round_up(divide_up(span.size, parts), step)));

  const TileOffset& stride = span.stride;
  side.axes[divided] = axis_of(part, span.cut, stride);
  side.axes[divided + 1] =
      axis_of(parts, span.cut, {stride.global * part, stride.shared * part, stride.scale * part});
  side.rows = parts;
  for (int i = divided + 1; i < spans.count; ++i) {
    side.axes[i + 1] = axis_of(spans.at[i].size, spans.at[i].cut, spans.at[i].stride);
    side.rows *= spans.at[i].size;
  }
  side.axis_count = spans.count + 1;
  side.column_axes = divided + 1;
  side.divided_size = span.size;
  side.inner_units = inner;
  side.access_units = access_units;
  side.columns = Divider<uint32_t>::by(inner * part / access_units);
  side.rows_per_pass = kTileThreads / static_cast<int>(side.columns.value);
  side.origin = spans.origin;
  return side.rows <= kMaxRows;
}

// The swizzle under which the first warp's first gather meets the fewest bank conflicts.
Swizzle choose_swizzle(const TileSide& side, int unit_bytes, int piece_bytes) {
  std::array<int, kBanks> words{};
  const int lanes = kBanks * kBankBytes / std::max(unit_bytes, kBankBytes);
  for (int lane = 0; lane < lanes; ++lane) {
    uint32_t row = lane;
    TileOffset offset = side.column_offset(side.columns.take_digit(row) * side.access_units);
    for (int i = side.column_axes; i < side.axis_count; ++i) side.axes[i].advance(row, offset);
    words[lane] = (side.origin.shared + offset.shared) & -kBankBytes;
  }
  std::sort(words.begin(), words.begin() + lanes);
  const auto distinct = std::unique(words.begin(), words.begin() + lanes) - words.begin();
  const auto conflicts = [&](const Swizzle& swizzle) {
    std::array<int, kBanks> hits{};
    for (int i = 0; i < distinct; ++i) ++hits[swizzle(words[i]) / kBankBytes & (kBanks - 1)];
    return *std::max_element(hits.begin(), hits.end());
  };
  Swizzle best;
  int fewest = conflicts(best);
  for (int shift = 3; shift <= 10 && fewest > 1; ++shift) {
    const Swizzle swizzle{shift, kBanks * kBankBytes - std::max(piece_bytes, kBankBytes)};
    const int count = conflicts(swizzle);
    if (count < fewest) best = swizzle;
    fewest = std::min(fewest, count);
  }
  return best;
}

class Planner {
 public:
  Planner(const Nest& nest, int src_unit, int dst_unit)
      : nest_(nest),
        src_(LoopOrder::of(nest, &Loop::src_stride, src_unit)),
        dst_(LoopOrder::of(nest, &Loop::dst_stride, dst_unit)),
        shape_(choose_tile_shape(nest, src_, dst_)) {
    int cuts = 0;
    for (int loop = 0; loop < nest.size(); ++loop) {
      cut_of_[loop] = shape_[loop] > 1 && shape_[loop] < nest[loop].extent ? cuts++ : kNotCut;
    }
    tile_bytes_ = src_unit;
    for (int depth = 0; depth < nest.size(); ++depth) {
      shared_strides_[src_.loops[depth]] = tile_bytes_;
      tile_bytes_ *= shape_[src_.loops[depth]];
    }
  }

  std::optional<Tiling> plan(int src_address, int dst_address) const {
    Tiling tiling;
    if (!plan_grid(tiling) || !plan_load(src_address, tiling.load) ||
        !plan_store(alignment_of(dst_address), tiling.store)) {
      return {};
    }
    constexpr int kRowBytes = sizeof(TileRow);
    tiling.src_unit = src_.unit_bytes;
    tiling.swizzle =
        choose_swizzle(tiling.store, src_.unit_bytes, tiling.load.access_units * src_.unit_bytes);
    tiling.load.table = static_cast<int>(round_up(tile_bytes_, int64_t{kBanks} * kBankBytes));
    tiling.store.table = tiling.load.table + tiling.load.rows * kRowBytes;
    tiling.shared_bytes = tiling.store.table + tiling.store.rows * kRowBytes;
    return tiling;
  }

 private:
  int last_size(int loop) const {
    return static_cast<int>((nest_[loop].extent - 1) % shape_[loop] + 1);
  }

  // Neighbours along the cuts run side by side, so a line that they share is still in the cache.
  bool plan_grid(Tiling& tiling) const {
    Nest outer;
    for (int loop = 0; loop < nest_.size(); ++loop) {
      const Loop& whole = nest_[loop];
      const int size = shape_[loop];
      const Loop tiles{divide_up(whole.extent, size), whole.src_stride * size,
                       whole.dst_stride * size, whole.scale_stride * size};
      tiling.count *= tiles.extent;
      if (tiling.count > kMaxBlocks) return false;
      if (cut_of_[loop] == kNotCut) {
        outer.add(tiles);
      } else {
        tiling.cuts[cut_of_[loop]] = {Step<uint32_t>::of(tiles), size, last_size(loop)};
      }
    }
    tiling.outer = Walk<uint32_t>::of(outer);
    return true;
  }

  // A reversed loop that the tile covers whole, such as BGR's channels, is loaded forwards, which
  // keeps the run contiguous, and is reversed on its way out of shared memory.
  Spans spans_of(const LoopOrder& side) const {
    Spans spans;
    spans.unit_bytes = side.unit_bytes;
    for (int depth = 0; depth < nest_.size(); ++depth) {
      const int loop = side.loops[depth];
      TileOffset stride{nest_[loop].*side.stride, shared_strides_[loop],
                        static_cast<int>(nest_[loop].scale_stride)};
      if (shape_[loop] == 1) {
        spans.outer_alignment = std::min(spans.outer_alignment, alignment_of(stride.global));
        continue;
      }
      const bool reversed = nest_[loop].src_stride < 0 && cut_of_[loop] == kNotCut;
      if (reversed && &side == &src_) {
        spans.origin.global += (shape_[loop] - 1) * stride.global;
        stride.global = -stride.global;
      } else if (reversed) {
        spans.origin.shared += (shape_[loop] - 1) * stride.shared;
        stride.shared = -stride.shared;
      }
      spans.at[spans.count++] = {shape_[loop], last_size(loop), cut_of_[loop], stride};
    }
    spans.count = std::max(spans.count, 1);
    return spans;
  }

  bool plan_load(int64_t address, TileSide& side) const {
    const Spans spans = spans_of(src_);
    const int alignment = alignment_of(address + spans.origin.global);
    for (int units = std::min(widest_access(spans), alignment) / src_.unit_bytes; units > 0;
         units /= 2) {
      if (divide_into_rows(spans, units, side)) return true;
    }
    return false;
  }

  bool plan_store(int alignment, TileSide& side) const {
    const Spans spans = spans_of(dst_);
    const int possible = std::min(widest_access(spans), alignment) / dst_.unit_bytes;
    const int units = units_per_store(dst_.unit_bytes);
    if (possible >= units && divide_into_rows(spans, units, side)) return true;
    return possible >= 1 && divide_into_rows(spans, 1, side);
  }

  const Nest& nest_;
  LoopOrder src_;
  LoopOrder dst_;
  TileShape shape_;
  std::array<int, kMaxLoops> cut_of_{};
  std::array<int, kMaxLoops> shared_strides_{};
  int tile_bytes_ = 0;
};

}  // namespace

std::optional<Tiling> plan_tiling(const CopyPlan& plan, int src_address, int dst_address) {
  // A repeated source would fill the tile with copies; the cache serves it better.
  const auto repeats = [](const Loop& loop) { return loop.src_stride == 0; };
  if (!plan.fill.empty() || std::any_of(plan.loops.begin(), plan.loops.end(), repeats)) return {};
  const int src_unit = plan.conversion
                           ? static_cast<int>(plan.conversion->from.size)
                           : std::min(widest_word(plan), alignment_of(src_address | dst_address));
  const int dst_unit = plan.conversion ? static_cast<int>(plan.conversion->to.size) : src_unit;
  const Nest nest = Nest::of_words(plan, src_unit);
  return Planner(nest, src_unit, dst_unit).plan(src_address, dst_address);
}

}  // namespace restride::cuda
