#include "backends/cpu/groups.hpp"

#include <algorithm>
#include <bit>

#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

// With runs as long as this, a box shares few of its cache lines with its neighbours.
constexpr int64_t kThinRunBytes = 8 * kLineBytes;
// Each box of a group is visited for each tile.
constexpr size_t kMaxGroupBoxes = 256;
// A tile has at least one pixel, and the last tile may have two.
constexpr int64_t kMaxPixelBytes = kScratchBytes / 2;

// What the boxes of a pixel add up to.
struct Pixel {
  size_t box_count = 0;
  int64_t bytes = 0;
  int64_t end = 0;
  int64_t moves = 0;        // That writing it box by box would take.
  uint64_t alignments = 0;  // Has the lowest bit of every offset and size.

  void add(const BoxCopy& box, std::span<const Loop> inner, int64_t offset) {
    const int64_t element = dst_element_bytes(box.plan);
    int64_t span = box.plan.conversion ? element : 1;
    const int64_t own_bytes = element_count(inner) * span;
    for (const Loop& loop : inner) {
      span += (loop.extent - 1) * loop.dst_stride;
      if (loop.dst_stride >= element) alignments |= loop.dst_stride;
    }
    const bool is_one_move = std::has_single_bit(static_cast<uint64_t>(element));
    moves += own_bytes / element * (ceil_div(element, 2 * kLaneBytes) + (is_one_move ? 0 : 1));
    alignments |= offset | element;
    bytes += own_bytes;
    end = std::max(end, offset + span);
    ++box_count;
  }
};

// The most boxes that share these loops and leave no gap within them.
Pixel fill_pixel(std::span<const BoxCopy> boxes, const Loops& outer) {
  Pixel whole;
  Pixel pixel;
  for (const BoxCopy& box : boxes.first(std::min(boxes.size(), kMaxGroupBoxes))) {
    const int64_t offset = box.plan.dst_offset - boxes[0].plan.dst_offset;
    if (box.destination != boxes[0].destination || box.lookup || offset >= outer.back().dst_stride)
      break;
    const std::optional<Loops> loops = loops_in(outer, box);
    if (!loops) break;
    pixel.add(box, std::span(*loops).subspan(outer.size()), offset);
    if (widest_bytes(box, pixel.end) > kMaxPixelBytes) break;
    if (pixel.bytes == pixel.end) whole = pixel;
  }
  return whole;
}

// Where a later box has split a loop that the first has whole, all take that box's.
Loops outer_loops(std::span<const BoxCopy> boxes, int64_t stride) {
  Loops outer;
  for (const BoxCopy& box : boxes.first(std::min<size_t>(boxes.size(), 4))) {
    if (box.plan.dst_offset - boxes[0].plan.dst_offset >= stride) break;
    Loops own;
    for (const Loop& loop : box.plan.loops) {
      if (loop.dst_stride >= stride) own.push_back({loop.extent, loop.src_stride, loop.dst_stride});
    }
    if (own.size() > outer.size()) outer = own;
  }
  return outer;
}

}  // namespace

int64_t widest_bytes(const BoxCopy& box, int64_t dst_bytes) {
  if (!box.plan.conversion) return dst_bytes;
  const Conversion& conversion = *box.plan.conversion;
  return dst_bytes / conversion.to.size * arithmetic_type(conversion.from, conversion.to).size;
}

Loops loops_of(const BoxCopy& box) {
  Loops loops = box.plan.loops;
  if (!box.plan.conversion) loops.push_back({box.plan.element_bytes, 1, 1});
  return loops;
}

std::optional<Loops> loops_in(const Loops& outer, const BoxCopy& box) {
  Loops loops = loops_of(box);
  for (int i = 0; i < outer.size(); ++i) {
    if (i == loops.size() || outer[i].dst_stride % loops[i].dst_stride != 0) return std::nullopt;
    const int64_t times = outer[i].dst_stride / loops[i].dst_stride;
    if (!continues(loops[i].extent, times, outer[i].extent)) return std::nullopt;
    const Loop whole = loops[i];
    loops[i] = multiple_of(whole, times, outer[i].extent);
    if (times > 1) loops.insert(i + 1, multiple_of(whole, 1, times));
  }
  return loops;
}

Group find_group(std::span<const BoxCopy> boxes, bool streams, std::optional<Gathering> forced) {
  // Turning a byte takes about a fifth of a move, and needs this many pixels to work on.
  constexpr int64_t kBytesPerMove = 5;
  constexpr int64_t kMinPixels = 32;
  const std::vector<Loop>& loops = boxes[0].plan.loops;
  if (boxes.size() == 1 || forced == Gathering::None) return {boxes.first(1)};
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    if (boxes[1].plan.dst_offset - boxes[0].plan.dst_offset >= loop->dst_stride) continue;
    if (!streams && !forced && element_count({loops.begin(), loop.base()}) < kMinPixels) break;
    const Loops outer = outer_loops(boxes, loop->dst_stride);
    const Pixel pixel = fill_pixel(boxes, outer);
    if (pixel.box_count < 2) continue;
    const std::span<const BoxCopy> own = boxes.first(pixel.box_count);
    const int64_t unit = int64_t{1} << std::countr_zero(pixel.alignments | kLaneBytes);
    const bool can_turn = std::all_of(own.begin(), own.end(), [&](const BoxCopy& box) {
      return !box.plan.conversion || box.plan.conversion->to.size == unit;
    });
    const bool is_thin = std::any_of(own.begin(), own.end(), [](const BoxCopy& box) {
      return dst_run_bytes(box.plan) < kThinRunBytes;
    });
    const bool pays = pixel.moves * kBytesPerMove > pixel.bytes &&
                      element_count(outer) >= kMinPixels && pixel.bytes <= kThinRunBytes;
    if (can_turn && (forced ? forced == Gathering::Planes : pays))
      return {own, Gathering::Planes, pixel.bytes, unit, outer};
    if (forced ||
        (streams && is_thin && run_bytes(outer, &Loop::dst_stride, pixel.bytes) >= kThinRunBytes)) {
      return {own, Gathering::Pixels, pixel.bytes, 1, outer};
    }
  }
  return {boxes.first(1)};
}

}  // namespace restride::cpu
