#include "backends/cuda/tiling.hpp"

#include <array>
#include <cstdlib>

#include "backends/cuda/runtime.hpp"
#include "plan/loops.hpp"

namespace restride::cuda {
namespace {

// With the largest tile, both tables stay within the 48 KiB that any launch may ask for.
constexpr int kMaxRows = 511;
constexpr int kBanks = 32;
constexpr int kBankBytes = 4;
constexpr int kSectorBytes = 32;

// How many strides of `stride_bytes` make a multiple of `bytes`, which is a power of two.
constexpr int count_to_align(int64_t stride_bytes, int bytes) {
  return bytes / static_cast<int>(std::min<int64_t>(stride_bytes & -stride_bytes, bytes));
}

// The loops as the source or the destination sees them.
struct SideLoops {
  Side stride;
  int unit_bytes;
  LoopOrder loops = {};  // Without those that repeat the source.

  static SideLoops of(const Nest& nest, Side stride, int unit_bytes) {
    SmallVector<Loop> outer_first;
    for (int loop = nest.size() - 1; loop >= 0; --loop) outer_first.push_back(nest[loop]);
    SideLoops side{stride, unit_bytes};
    for (const int place : order_on(stride, outer_first)) {
      const Loop& loop = outer_first[place];
      if (loop.*stride != 0 || loop.table_stride != 0)
        side.loops.push_back(nest.size() - 1 - place);
    }
    return side;
  }
};

// How large a tile is along each loop.
using TileShape = std::array<int, kMaxLoops>;

// Small enough for a multiprocessor to hold many blocks, so that some load while others store.
constexpr int64_t kMaxTileBytes = 24 << 10;
constexpr int64_t kMaxStoredBytes = 2 * kMaxTileBytes;  // For a conversion that widens.

// Widens `shape` until this side's innermost loops span about `run` units. Each cut is a multiple
// of its loop's number in `multiples`, so that it falls between sectors on both sides.
void cover(const Nest& nest, const SideLoops& side, int run, TileShape& shape,
           TileShape& multiples) {
  int units = 1;
  for (int depth = 0; depth < side.loops.size() && units < run; ++depth) {
    const int loop = side.loops[depth];
    const int64_t extent = nest[loop].extent;
    const int boundary = std::min(kSectorBytes, run * side.unit_bytes);
    multiples[loop] =
        std::max(multiples[loop], count_to_align(int64_t{units} * side.unit_bytes, boundary));
    const int64_t size =
        round_up(std::max<int64_t>(divide_up(run, units), shape[loop]), multiples[loop]);
    // Better one tile that is somewhat too long than a second that is mostly empty.
    shape[loop] = static_cast<int>(extent <= size + size / 2 ? extent : size);
    if (shape[loop] < extent) return;
    units *= shape[loop];
  }
}

bool fits(const Nest& nest, const TileShape& shape, int64_t most_units) {
  int64_t units = 1;
  int axes = 0;
  for (int loop = 0; loop < nest.size() && units <= most_units; ++loop) {
    units *= shape[loop];
    axes += shape[loop] > 1 ? 1 : 0;
  }
  return units <= most_units && axes <= kMaxTileAxes;
}

// The tile with the longest runs on both sides that fits. It cuts at most two loops.
TileShape choose_tile_shape(const Nest& nest, const SideLoops& src, const SideLoops& dst) {
  const int64_t most_units =
      std::min(kMaxTileBytes / src.unit_bytes, kMaxStoredBytes / dst.unit_bytes);
  TileShape best;
  best.fill(1);
  const auto try_runs = [&](int src_run, int dst_run) {
    TileShape shape;
    shape.fill(1);
    TileShape multiples = shape;
    cover(nest, src, src_run, shape, multiples);
    cover(nest, dst, dst_run, shape, multiples);
    const bool good = fits(nest, shape, most_units);
    if (good) best = shape;
    return good;
  };
  int src_run = 1;
  int dst_run = 1;
  for (int64_t bytes = 2; bytes <= kMaxStoredBytes; bytes *= 2) {
    if (bytes > dst.unit_bytes && try_runs(src_run, 2 * dst_run)) dst_run *= 2;
    if (bytes > src.unit_bytes && try_runs(2 * src_run, dst_run)) src_run *= 2;
  }
  return best;
}

// A loop as one side of the tile sees it.
struct TileLoop {
  int size = 1;
  int last_size = 1;
  int cut = kNotCut;
  TileOffset stride;
};

// The tile's loops in one side's order.
struct TileLoops {
  std::array<TileLoop, kMaxTileAxes> at;
  int count = 0;
  int unit_bytes = 1;
  int outer_alignment = kWidestAccess;  // Of the loops that the tile does not span.
  TileOffset origin;
};

// The widest access that never straddles two runs, and is aligned in each.
int widest_access(const TileLoops& loops) {
  int64_t run = loops.unit_bytes;
  int64_t bits = 0;
  bool contiguous = true;
  for (int i = 0; i < loops.count; ++i) {
    const TileLoop& loop = loops.at[i];
    contiguous = contiguous && loop.stride.global == run;
    if (!contiguous) {
      bits |= loop.stride.global;
      continue;
    }
    if (loop.cut != kNotCut) bits |= run * loop.last_size;
    contiguous = loop.cut == kNotCut;
    run *= loop.size;
  }
  return std::min(loops.outer_alignment, alignment_of(bits | run));
}

TileAxis axis_of(int64_t size, int cut, const TileOffset& stride) {
  return {Divider<uint32_t>::by(size), cut, stride};
}

// Sees the loops as rows of at most one access for each thread. False if they do not divide so.
bool divide_into_rows(const TileLoops& loops, int access_units, TileSide& side) {
  const int room = kTileThreads * access_units;
  int divided = 0;
  int inner = 1;
  for (; divided + 1 < loops.count; ++divided) {
    const TileLoop& loop = loops.at[divided];
    if (loop.cut != kNotCut || inner * loop.size >= room) break;
    if (loops.at[divided + 1].stride.source != 0) break;  // A row has one source.
    side.axes[divided] = axis_of(loop.size, kNotCut, loop.stride);
    inner *= loop.size;
  }
  const TileLoop& loop = loops.at[divided];
  const int sector_multiple = count_to_align(int64_t{inner} * loops.unit_bytes, kSectorBytes);
  const int multiple =
      sector_multiple * inner <= room ? sector_multiple : count_to_align(inner, access_units);
  const int longest = inner * loop.size <= room ? loop.size : room / inner / multiple * multiple;
  if (longest == 0 || inner * loop.size % access_units != 0) return false;
  if (loop.stride.source != 0) return false;
  const auto parts = static_cast<int>(divide_up(loop.size, longest));
  const auto part =
      static_cast<int>(std::min<int64_t>(longest, round_up(divide_up(loop.size, parts), multiple)));

  const TileOffset& stride = loop.stride;
  side.axes[divided] = axis_of(part, loop.cut, stride);
  side.axes[divided + 1] =
      axis_of(parts, loop.cut, {stride.global * part, stride.shared * part, stride.scale * part});
  side.rows = parts;
  for (int i = divided + 1; i < loops.count; ++i) {
    side.axes[i + 1] = axis_of(loops.at[i].size, loops.at[i].cut, loops.at[i].stride);
    side.rows *= loops.at[i].size;
  }
  side.axis_count = loops.count + 1;
  side.column_axes = divided + 1;
  side.divided_size = loop.size;
  side.inner_units = inner;
  side.access_units = access_units;
  side.columns = Divider<uint32_t>::by(inner * part / access_units);
  side.rows_at_once = kTileThreads / static_cast<int>(side.columns.value);
  side.origin = loops.origin;
  return side.rows <= kMaxRows;
}

// The swizzle under which the first warp's first reads of shared memory meet the fewest bank
// conflicts.
Swizzle choose_swizzle(const TileSide& side, int unit_bytes, int piece_bytes) {
  std::array<int, kBanks> words{};
  const int lanes = kBanks * kBankBytes / std::max(unit_bytes, kBankBytes);
  for (int lane = 0; lane < lanes; ++lane) {
    uint32_t row = lane;
    uint32_t position = side.columns.take_digit(row) * side.access_units;
    TileOffset offset;
    for (int i = 0; i < side.axis_count; ++i) {
      side.axes[i].advance(i < side.column_axes ? position : row, offset);
    }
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
        src_(SideLoops::of(nest, &Loop::src_stride, src_unit)),
        dst_(SideLoops::of(nest, &Loop::dst_stride, dst_unit)),
        shape_(choose_tile_shape(nest, src_, dst_)) {
    int cuts = 0;
    for (int loop = 0; loop < nest.size(); ++loop) {
      cut_of_[loop] = shape_[loop] > 1 && shape_[loop] < nest[loop].extent ? cuts++ : kNotCut;
    }
    tile_bytes_ = src_unit;
    for (const int loop : src_.loops) {
      shared_strides_[loop] = tile_bytes_;
      tile_bytes_ *= shape_[loop];
    }
  }

  std::optional<Tiling> plan(const LowBits& addresses, int store_units) const {
    Tiling tiling;
    if (!plan_grid(tiling) || !plan_load(addresses, tiling.load) ||
        !plan_store(alignment_of(addresses.dst), store_units, tiling.store)) {
      return {};
    }
    constexpr int kEntryBytes = sizeof(TileRow);
    tiling.src_unit = src_.unit_bytes;
    tiling.swizzle =
        choose_swizzle(tiling.store, src_.unit_bytes, tiling.load.access_units * src_.unit_bytes);
    tiling.load.table = static_cast<int>(round_up(tile_bytes_, int64_t{kBanks} * kBankBytes));
    tiling.store.table = tiling.load.table + (tiling.load.rows + 1) * kEntryBytes;
    tiling.shared_bytes = tiling.store.table + (tiling.store.rows + 1) * kEntryBytes;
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
      const Loop tiles = multiple_of(whole, size, divide_up(whole.extent, size));
      tiling.count *= tiles.extent;
      if (tiling.count > kMaxBlocks) return false;
      if (cut_of_[loop] == kNotCut) {
        outer.add(tiles);
      } else {
        tiling.cuts[cut_of_[loop]] = {WalkLoop::of(tiles), size, last_size(loop)};
      }
    }
    tiling.outer = Walk::of(outer);
    return true;
  }

  // A reversed loop that the tile covers whole, such as BGR's channels, is loaded forwards, which
  // keeps the run contiguous, and is reversed on its way out of shared memory.
  TileLoops loops_of(const SideLoops& side) const {
    TileLoops loops;
    loops.unit_bytes = side.unit_bytes;
    for (const int loop : side.loops) {
      TileOffset stride{nest_[loop].*side.stride, shared_strides_[loop],
                        static_cast<int>(nest_[loop].scale_stride),
                        &side == &src_ ? static_cast<int>(nest_[loop].table_stride) : 0};
      if (shape_[loop] == 1) {
        loops.outer_alignment = std::min(loops.outer_alignment, alignment_of(stride.global));
        continue;
      }
      const bool reversed = nest_[loop].src_stride < 0 && cut_of_[loop] == kNotCut;
      if (reversed && &side == &src_) {
        loops.origin.global += (shape_[loop] - 1) * stride.global;
        stride.global = -stride.global;
      } else if (reversed) {
        loops.origin.shared += (shape_[loop] - 1) * stride.shared;
        stride.shared = -stride.shared;
      }
      loops.at[loops.count++] = {shape_[loop], last_size(loop), cut_of_[loop], stride};
    }
    loops.count = std::max(loops.count, 1);
    return loops;
  }

  bool plan_load(const LowBits& addresses, TileSide& side) const {
    const TileLoops loops = loops_of(src_);
    const int alignment = alignment_of((addresses.src + loops.origin.global) | addresses.spread);
    for (int units = std::min(widest_access(loops), alignment) / src_.unit_bytes; units > 0;
         units /= 2) {
      if (divide_into_rows(loops, units, side)) return true;
    }
    return false;
  }

  bool plan_store(int alignment, int units, TileSide& side) const {
    const TileLoops loops = loops_of(dst_);
    const int possible = std::min(widest_access(loops), alignment) / dst_.unit_bytes;
    if (possible >= units && divide_into_rows(loops, units, side)) return true;
    return possible >= 1 && divide_into_rows(loops, 1, side);
  }

  const Nest& nest_;
  SideLoops src_;
  SideLoops dst_;
  TileShape shape_;
  std::array<int, kMaxLoops> cut_of_{};
  std::array<int, kMaxLoops> shared_strides_{};
  int tile_bytes_ = 0;
};

}  // namespace

std::optional<Tiling> plan_tiling(const CopyPlan& plan, const LowBits& addresses) {
  const int alignment = alignment_of(addresses.src | addresses.dst | addresses.spread);
  const int src_unit = plan.conversion ? static_cast<int>(plan.conversion->from.size)
                                       : std::min(widest_word(plan), alignment);
  const int dst_unit = plan.conversion ? static_cast<int>(plan.conversion->to.size) : src_unit;
  const int store_units = plan.conversion ? kResultsPerStore : units_per_store(dst_unit);
  return Planner(Nest::of_words(plan, src_unit), src_unit, dst_unit).plan(addresses, store_units);
}

std::optional<Loop> without_tail(const CopyPlan& plan, const LowBits& addresses,
                                 const Tiling& whole) {
  constexpr int64_t kMinTiles = 64;  // For fewer, a second launch costs more than it saves.
  const auto width = [](const Tiling& tiling) {
    return tiling.load.access_units * tiling.store.access_units;
  };
  for (size_t i = 0; i < plan.loops.size() && whole.count >= kMinTiles; ++i) {
    const int64_t kept = plan.loops[i].extent / kWidestAccess * kWidestAccess;
    if (kept == plan.loops[i].extent || kept < 16 * kWidestAccess) continue;
    if (plan.loops[i].table_stride != 0) continue;
    CopyPlan body = plan;
    body.loops[i].extent = kept;
    const std::optional<Tiling> tiling = plan_tiling(body, addresses);
    if (tiling && width(*tiling) > width(whole)) return body.loops[i];
  }
  return {};
}

}  // namespace restride::cuda
