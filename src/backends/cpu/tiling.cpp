#include "backends/cpu/tiling.hpp"

#include <algorithm>

#include "backends/cpu/route.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

using Extents = SmallVector<int64_t, 6>;

// However small a tile is meant to be, it may grow this far to have its runs.
constexpr int64_t kRoomForRuns = 64 << 10;

// The size of a tile or a block, in elements. It grows until it has both runs and the least size,
// but never beyond the greatest.
struct Limits {
  int64_t src_run;
  int64_t dst_run;
  int64_t least;
  int64_t greatest;
};

// The length of a part's run on one side, and the loop that would make it longer, or -1.
std::pair<int64_t, int> run_of(std::span<const Loop> loops, const Extents& extents,
                               const LoopOrder& order) {
  int64_t length = 1;
  for (const int i : order) {
    length *= extents[i];
    if (extents[i] < loops[i].extent) return {length, i};
  }
  return {length, -1};
}

// Keeps doubling the run that is further from its aim.
void grow(std::span<const Loop> loops, const Limits& limits, Extents& extents) {
  const LoopOrder src_order = order_on(&Loop::src_stride, loops);
  const LoopOrder dst_order = order_on(&Loop::dst_stride, loops);
  int64_t elements = 1;
  for (const int64_t extent : extents) elements *= extent;
  while (true) {
    const auto [src, src_loop] = run_of(loops, extents, src_order);
    const auto [dst, dst_loop] = run_of(loops, extents, dst_order);
    if (dst_loop < 0 ||
        (src >= limits.src_run && dst >= limits.dst_run && elements >= limits.least))
      return;
    const int i = dst * limits.src_run <= src * limits.dst_run ? dst_loop : src_loop;
    const int64_t longer = std::min(2 * extents[i], loops[i].extent);
    elements = longer == 2 * extents[i] ? 2 * elements : elements / extents[i] * longer;
    if (elements > limits.greatest) return;
    extents[i] = longer;
  }
}

// How far past its first element a box reads, leaving aside the table.
int64_t src_reach(const BoxCopy& box) {
  int64_t reach = std::max<int64_t>(box.plan.element_bytes, std::ssize(box.plan.fill));
  for (const Loop& loop : box.plan.loops)
    reach += std::max<int64_t>((loop.extent - 1) * loop.src_stride, 0);
  return reach;
}

class Tiler {
 public:
  Tiler(const Group& group, Schedule& schedule)
      : group_(group),
        box_(group.boxes[0]),
        schedule_(schedule),
        tiling_(schedule.tilings.back()),
        gathers_(group.gathering != Gathering::None),
        loops_(gathers_ ? group.outer : loops_of(box_)) {
    const std::optional<Conversion>& conversion = box_.plan.conversion;
    src_bytes_ = gathers_ ? group.pixel_bytes : conversion ? conversion->from.size : 1;
    dst_bytes_ = gathers_ ? group.pixel_bytes : conversion ? conversion->to.size : 1;
  }

  bool add(int64_t max_block_bytes) {
    cut(max_block_bytes);
    tiling_.first_copy = schedule_.copies.size();
    tiling_.copy_count = static_cast<int>(group_.boxes.size()) + (gathers_ ? 1 : 0);
    if (!gathers_) return add_copy(&box_, loops_);
    for (const BoxCopy& box : group_.boxes) {
      if (!add_copy(&box, loops_in(group_.outer, box).value())) return false;
    }
    loops_.push_back({group_.pixel_bytes, 1, 1});
    return add_copy(nullptr, loops_);
  }

 private:
  // A tile takes in several indices of the table only if each has few bytes, and none may be
  // missing.
  bool looks_up_tiles() const {
    constexpr int64_t kWorthATile = 1024;
    int64_t bytes = dst_bytes_;
    int64_t indices = 1;
    for (const Loop& loop : loops_) (loop.table_stride != 0 ? indices : bytes) *= loop.extent;
    return indices == 1 || box_.lookup.entries != Lookup::Entries::All ||
           (bytes >= kWorthATile && Nest(dst_bytes_, loops_).bytes >= kWorthATile / 4);
  }

  bool has_several_indices(const Extents& tile) const {
    for (int i = 0; i < loops_.size(); ++i) {
      if (loops_[i].table_stride != 0 && tile[i] > 1) return true;
    }
    return false;
  }

  // The most elements that scratch memory is sure to hold, as any type on the way. A last tile may
  // be 1.5 x 1.5 times as large, and have two scales laid out for each element.
  int64_t room_in_scratch() const {
    int64_t bytes = std::max(src_bytes_, dst_bytes_);
    for (const BoxCopy& box : group_.boxes) bytes = std::max(bytes, widest_bytes(box, dst_bytes_));
    return kScratchBytes * 2 / 9 / bytes;
  }

  void cut(int64_t max_block_bytes) {
    const Settings& settings = tiling_.settings;
    const int64_t widest = std::max(src_bytes_, dst_bytes_);
    Loops growing = loops_;
    looks_up_tiles_ = box_.lookup && looks_up_tiles();
    for (Loop& loop : growing) {
      if (looks_up_tiles_ && loop.table_stride != 0) loop.extent = 1;
    }
    Extents& tile = tiling_.tile;
    const int64_t greatest = std::min({std::max(2 * settings.tile, kRoomForRuns) / widest,
                                       room_in_scratch(), max_block_bytes / dst_bytes_});
    const bool is_one_tile =
        element_count(growing) <= std::min(greatest, 2 * settings.tile / widest);
    for (const Loop& loop : growing) tile.push_back(is_one_tile ? loop.extent : 1);
    if (is_one_tile && !looks_up_tiles_) return;
    // A conversion's move has the narrower type.
    const int64_t moved = std::min(src_bytes_, dst_bytes_);
    grow(growing,
         {ceil_div(settings.src_run, moved), ceil_div(settings.dst_run, moved),
          settings.tile / (settings.stream == 1 ? dst_bytes_ : widest), greatest},
         tile);
    looks_up_tiles_ = box_.lookup && !has_several_indices(tile);
    Extents block = tile;
    const int64_t in_block = max_block_bytes / dst_bytes_;
    grow(loops_,
         {ceil_div(settings.src_block, src_bytes_), ceil_div(settings.dst_block, dst_bytes_), 0,
          in_block},
         block);
    add_cuts(block);
  }

  void add_cuts(const Extents& block) {
    Extents& tile = tiling_.tile;
    int64_t tile_elements = 1;
    for (int i = 0; i < loops_.size(); ++i) {
      const int64_t extent = loops_[i].extent;
      const int64_t count = (extent + (tile[i] - 1) / 2) / tile[i];
      if (count == 1) tile[i] = extent;
      tile_elements *= tile[i];
      if (count == 1) continue;
      const bool is_ragged = count * tile[i] != extent;
      // Blocks of about one size, so that the last is not much the smallest.
      const int64_t blocks = ceil_div(count, ceil_div(block[i], tile[i]));
      const int64_t in_block = ceil_div(count, blocks);
      tiling_.cuts.push_back({i, count, in_block, is_ragged ? shape_count_ : 0, 0});
      tiling_.block_count *= ceil_div(count, in_block);
      shape_count_ *= is_ragged ? 2 : 1;
    }
    tiling_.src_lead = ceil_div(tiling_.settings.src_ahead, tile_elements * src_bytes_);
    tiling_.dst_lead = ceil_div(tiling_.settings.dst_ahead, tile_elements * dst_bytes_);
    if (tiling_.settings.stream == 1) set_slots(tile_elements * dst_bytes_);
  }

  // Tiles along the last cut go on with the same runs, and so share their partial lines.
  void set_slots(int64_t tile_bytes) {
    int64_t slots = tile_bytes / run_bytes(shape(loops_, 0), &Loop::dst_stride, dst_bytes_);
    for (int c = tiling_.cuts.size() - 2; c >= 0; --c)
      tiling_.cuts[c].slot_stride = std::exchange(slots, slots * tiling_.cuts[c].in_block);
  }

  // The first of these loops are those that were cut.
  Loops shape(const Loops& all, int number) const {
    Loops loops = all;
    for (const Cut& cut : tiling_.cuts) {
      const int64_t extent = tiling_.tile[cut.loop];
      int64_t& whole = loops[cut.loop].extent;
      whole = (number & cut.shape_bit) != 0 ? whole - (cut.count - 1) * extent : extent;
    }
    return loops;
  }

  // Makes one side of a tile the place in scratch memory where it is gathered. Returns the offset
  // of the byte at `offset` of the first pixel.
  int64_t gather(Loops& loops, Side side, int64_t offset) const {
    const std::span outer(loops.begin(), group_.outer.size());
    if (group_.gathering == Gathering::Pixels) {
      lay_densely(outer, side, group_.pixel_bytes);
      return offset;
    }
    const int64_t unit = group_.unit_bytes;
    const int64_t row_bytes = element_count(outer) * unit;
    lay_densely(outer, side, unit);
    if (loops.back().*side == 1 && unit > 1) {
      const Loop bytes = loops.back();
      loops.back() = multiple_of(bytes, unit, bytes.extent / unit);
      loops.push_back(multiple_of(bytes, 1, unit));
    }
    for (Loop& loop : std::span(loops).subspan(outer.size())) {
      if (loop.*side >= unit) loop.*side = loop.*side / unit * row_bytes;
    }
    return offset / unit * row_bytes;
  }

  // Without a box, it is the copy from where the tile was gathered.
  bool add_copy(const BoxCopy* box, const Loops& loops) {
    Copy& copy = schedule_.copies.emplace_back();
    copy.src_reach = box != nullptr ? src_reach(*box) : 0;
    copy.looks_up_tiles = looks_up_tiles_;
    for (const Cut& cut : tiling_.cuts)
      copy.grid.push_back(multiple_of(loops[cut.loop], tiling_.tile[cut.loop], 1));
    for (int number = 0; number < shape_count_; ++number) {
      copy.routes[number].first = schedule_.stages.size();
      const std::string_view kernel = add_shape(box, loops, number, tiling_.settings);
      if (number == 0) copy.kernel = kernel;
      if (copy.kernel.empty()) return false;
      // Only the main tile has to take a forced kernel.
      if (kernel.empty()) {
        Settings free = tiling_.settings;
        free.kernel = {};
        add_shape(box, loops, number, free);
      }
      copy.routes[number].end = schedule_.stages.size();
    }
    return true;
  }

  std::string_view add_shape(const BoxCopy* box, const Loops& loops, int number,
                             const Settings& settings) {
    Tile tile{box != nullptr && box->plan.conversion ? box : nullptr, shape(loops, number),
              box_.lookup.pitch, box != nullptr ? kSource : kGathered,
              box != nullptr && gathers_ ? kGathered : kDestination};
    for (Loop& loop : tile.loops) loop.table_stride *= loop.extent > 1 ? 1 : 0;
    int64_t start = 0;
    if (gathers_ && box == nullptr) gather(tile.loops, &Loop::src_stride, 0);
    if (gathers_ && box != nullptr) {
      start = gather(tile.loops, &Loop::dst_stride, box->plan.dst_offset - box_.plan.dst_offset);
      sort_few(std::span(tile.loops),
               [](const Loop& a, const Loop& b) { return a.dst_stride > b.dst_stride; });
    }
    const std::string_view kernel = add_route(tile, schedule_.tuning, settings, schedule_.stages);
    if (!kernel.empty()) schedule_.stages.back().start.dst += start;
    return kernel;
  }

  const Group& group_;
  const BoxCopy& box_;
  Schedule& schedule_;
  Tiling& tiling_;
  bool gathers_;
  Loops loops_;  // Those that may be cut.
  int64_t src_bytes_;
  int64_t dst_bytes_;
  bool looks_up_tiles_ = false;
  int shape_count_ = 1;
};

}  // namespace

bool cut_into_tiles(const Group& group, int64_t max_block_bytes, Schedule& schedule) {
  return Tiler(group, schedule).add(max_block_bytes);
}

}  // namespace restride::cpu
