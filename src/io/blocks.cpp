#include "io/blocks.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/arithmetic.hpp"
#include "plan/loops.hpp"
#include "plan/simplify.hpp"

namespace restride::io {
namespace {

// Runs of this length cost no more than one long one, and blocks of the next stay in the cache.
constexpr int64_t kLongRunBytes = 256 << 10;
constexpr int64_t kMinBlockBytes = 1 << 20;
// Boxes whose runs are shorter than this on average are written together.
constexpr int64_t kShortRunBytes = 16 << 10;

// A tile's run on one side, and the loop that would lengthen it, if any would.
struct Growth {
  int64_t run_bytes;
  std::optional<size_t> loop;

  bool is_wanted() const { return loop && run_bytes < kLongRunBytes; }
};

Growth growth_on(const FileSide& side, const CopyPlan& whole, const CopyPlan& tile) {
  int64_t run = side.element_bytes(tile);
  for (const size_t i : order_on(side.stride, whole.loops)) {
    const int64_t stride = std::abs(tile.loops[i].*side.stride);
    if (whole.loops[i].extent == 1 || stride == 0) continue;
    if (stride > run + side.max_gap) break;
    run += (tile.loops[i].extent - 1) * stride;
    if (tile.loops[i].extent < whole.loops[i].extent) return {run, i};
  }
  return {run, std::nullopt};
}

// A short write costs several times as much as a short read. So the source's runs grow only to a
// share of the block, until the destination's are long.
std::optional<size_t> loop_to_grow(const CopyPlan& whole, const CopyPlan& tile, int64_t max_bytes) {
  constexpr int64_t kMaxSourceRuns = 16 << 10;
  const Growth src = growth_on(kSource, whole, tile);
  const Growth dst = growth_on(kDestination, whole, tile);
  const bool is_short = 2 * src.run_bytes <= max_bytes / kMaxSourceRuns;
  if (src.is_wanted() && (is_short || !dst.is_wanted())) return src.loop;
  if (dst.is_wanted()) return dst.loop;
  if (dst_bytes(tile) >= kMinBlockBytes) return std::nullopt;
  for (const size_t i : order_on(&Loop::dst_stride, whole.loops)) {
    if (tile.loops[i].extent < whole.loops[i].extent) return i;
  }
  return std::nullopt;
}

CopyPlan choose_tile(const CopyPlan& whole, int64_t max_bytes) {
  if (dst_bytes(whole) <= std::min(kMinBlockBytes, max_bytes)) return whole;
  CopyPlan tile = whole;
  for (Loop& loop : tile.loops) loop.extent = 1;
  while (const std::optional<size_t> i = loop_to_grow(whole, tile, max_bytes)) {
    int64_t& extent = tile.loops[*i].extent;
    const int64_t most = max_bytes / (dst_bytes(tile) / extent);
    if (most <= extent) break;
    extent = std::min({2 * extent, most, whole.loops[*i].extent});
  }
  return tile;
}

// In the destination's order, so that a page that two tiles share is finished soon.
void cut_into_tiles(const BoxCopy& box, int64_t max_bytes, const std::function<void(Block)>& take) {
  const CopyPlan whole = unfolded(box.plan);
  const CopyPlan tile = choose_tile(whole, max_bytes);
  for (int64_t number = 0;; ++number) {
    CopyPlan part = whole;
    int64_t rest = number;
    for (size_t i = whole.loops.size(); i-- > 0;) {
      const int64_t size = tile.loops[i].extent;
      const int64_t count = ceil_div(whole.loops[i].extent, size);
      const int64_t first = rest % count * size;
      narrow(part, i, first, std::min(size, whole.loops[i].extent - first));
      rest /= count;
    }
    if (rest > 0) return;
    Runs destination = pack(part, kDestination);
    take({{with_plan(box, std::move(part))}, std::move(destination)});
  }
}

// Adds what the box writes within the band. The loops before `depth` have one step each.
void add_to_band(const BoxCopy& box, size_t depth, Block& band) {
  const int64_t begin = band.destination.offset - box.plan.dst_offset;
  const int64_t end = begin + band.destination.run_bytes;
  const int64_t span = dst_span_bytes(box.plan);
  if (end <= 0 || begin >= span) return;
  if (begin <= 0 && end >= span) {
    band.copies.emplace_back(box).plan.dst_offset -= band.destination.offset;
    return;
  }
  // Only the first and the last step that reach into the band can reach out of it too.
  const Loop loop = box.plan.loops[depth];
  const int64_t step_span = span - (loop.extent - 1) * loop.dst_stride;
  int64_t first = std::max<int64_t>(begin, 0) / loop.dst_stride;
  int64_t stop = std::min(loop.extent, ceil_div(end, loop.dst_stride));
  const auto add = [&](int64_t from, int64_t count) {
    BoxCopy part = box;
    narrow(part.plan, depth, from, count);
    add_to_band(part, depth + 1, band);
  };
  if (first * loop.dst_stride < begin) add(first++, 1);
  if (first < stop && (stop - 1) * loop.dst_stride + step_span > end) add(--stop, 1);
  if (first < stop) add(first, stop - first);
}

// A band is one run of the destination, and holds parts of all the boxes there. It is a whole
// number of rows, so that boxes which lie side by side keep one shape.
void cut_into_bands(const Pass& pass, int64_t max_bytes, const std::function<void(Block)>& take) {
  const int64_t total_bytes = written_bytes(pass);
  std::vector<BoxCopy> boxes;
  int64_t row_bytes = 1;
  for (const BoxCopy& box : pass.copies) {
    const CopyPlan& plan = boxes.emplace_back(with_plan(box, unfolded(box.plan))).plan;
    row_bytes = std::max(row_bytes, dst_element_bytes(plan));
    for (const Loop& loop : plan.loops) {
      if (loop.dst_stride <= max_bytes) row_bytes = std::max(row_bytes, loop.dst_stride);
    }
  }
  const int64_t band_bytes = std::max<int64_t>(max_bytes / row_bytes, 1) * row_bytes;
  for (int64_t at = 0; at < total_bytes; at += band_bytes) {
    Block band{{}, {at, std::min(band_bytes, total_bytes - at)}};
    for (const BoxCopy& box : boxes) add_to_band(box, 0, band);
    take(std::move(band));
  }
}

bool needs_bands(const Pass& pass) {
  int64_t runs = 0;
  for (const BoxCopy& box : pass.copies) {
    // It writes between the elements of other boxes.
    if (box.lookup.entries == Lookup::Entries::Missing) return true;
    runs += dst_bytes(box.plan) / dst_run_bytes(box.plan);
  }
  return runs > 1 && written_bytes(pass) / runs < kShortRunBytes;
}

// The bytes of the source's pages that a copy touches, roughly.
double touched_bytes(CopyPlan plan) {
  const int64_t span = src_span_bytes(plan);
  const Runs runs = pack(plan, kSource);
  return std::min(static_cast<double>(span), static_cast<double>(runs.count()) *
                                                 static_cast<double>(runs.run_bytes + kPageBytes));
}

// Whether bands would read more than it takes to read the box once, write it, and read it again.
bool is_scattered_over_bands(const CopyPlan& plan, int64_t band_bytes) {
  CopyPlan part = unfolded(plan);
  double parts = 1;
  for (Loop& loop : part.loops) {
    const int64_t steps = std::clamp<int64_t>(band_bytes / loop.dst_stride, 1, loop.extent);
    parts *= static_cast<double>(loop.extent) / static_cast<double>(steps);
    loop.extent = steps;
  }
  return parts * touched_bytes(part) >
         touched_bytes(plan) + 2 * static_cast<double>(dst_bytes(plan) + kShortRunBytes);
}

// Lays one side of the copy end to end from `offset`, in the order of its loops.
CopyPlan laid_in_order(CopyPlan plan, const FileSide& side, int64_t offset) {
  plan.*side.offset = offset;
  lay_densely(plan.loops, side.stride, side.element_bytes(plan));
  simplify(plan);
  return plan;
}

}  // namespace

int64_t written_bytes(const Pass& pass) {
  int64_t end = 0;
  for (const BoxCopy& box : pass.copies) {
    end = std::max(end, box.plan.dst_offset + dst_span_bytes(box.plan));
  }
  return end;
}

void cut_into_blocks(const Pass& pass, int64_t max_bytes, const std::function<void(Block)>& take) {
  if (needs_bands(pass)) return cut_into_bands(pass, max_bytes, take);
  for (const BoxCopy& box : pass.copies) cut_into_tiles(box, max_bytes, take);
}

Pass split_off_scattered_reads(Pass& pass, int temporary, int64_t max_bytes) {
  Pass first;
  if (!needs_bands(pass)) return first;
  for (BoxCopy& box : pass.copies) {
    CopyPlan& plan = box.plan;
    if (box.source < 0 || box.lookup || !is_scattered_over_bands(plan, max_bytes)) continue;
    const int64_t offset = first.temporary_bytes;
    first.temporary_bytes += dst_bytes(plan);
    first.copies.push_back(with_plan(box, laid_in_order(plan, kDestination, offset)));
    plan.element_bytes = dst_element_bytes(plan);
    plan.conversion.reset();
    for (Loop& loop : plan.loops) loop.scale_stride = 0;
    box = {laid_in_order(plan, kSource, offset), temporary};
  }
  return first;
}

}  // namespace restride::io
