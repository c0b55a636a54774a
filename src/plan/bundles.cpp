#include "plan/bundles.hpp"

#include <algorithm>
#include <cstring>

#include "plan/simplify.hpp"

namespace restride {
namespace {

// A run this long fills cache lines on its own.
constexpr int64_t kAloneBytes = 64;

bool have_same_loops(const CopyPlan& a, const CopyPlan& b) {
  return a.loops.size() == b.loops.size() &&
         (a.loops.empty() ||
          std::memcmp(a.loops.data(), b.loops.data(), a.loops.size() * sizeof(Loop)) == 0);
}

// From one box to the next.
Loop step_between(const CopyPlan& a, const CopyPlan& b) {
  const auto index = [](const CopyPlan& p) { return p.conversion ? p.conversion->first_index : 0; };
  return {1, 0, b.dst_offset - a.dst_offset, index(b) - index(a), 1};
}

// How many of the first boxes make a bundle.
size_t count_bundled(std::span<const BoxCopy> boxes) {
  const int64_t run = dst_run_bytes(boxes[0].plan);
  size_t count = 1;
  for (; run < kAloneBytes && count < std::min(boxes.size(), kMaxBundled); ++count) {
    const Loop step = step_between(boxes[count - 1].plan, boxes[count].plan);
    if (step.dst_stride != run || boxes[count].destination != boxes[0].destination) break;
    if (boxes[0].lookup || !have_one_shape(boxes[0], boxes[count])) break;
    if (step.scale_stride != step_between(boxes[0].plan, boxes[1].plan).scale_stride) break;
  }
  return count;
}

}  // namespace

bool have_one_shape(const BoxCopy& first, const BoxCopy& second) {
  const CopyPlan& a = first.plan;
  const CopyPlan& b = second.plan;
  if (a.element_bytes != b.element_bytes || !have_same_loops(a, b)) return false;
  if (a.fill.empty() != b.fill.empty() || first.scaling != second.scaling) return false;
  if (first.lookup.entries != second.lookup.entries || first.lookup.pitch != second.lookup.pitch)
    return false;
  if (!a.conversion || !b.conversion) return !a.conversion && !b.conversion;
  return a.conversion->from == b.conversion->from && a.conversion->to == b.conversion->to;
}

BoxCopy Bundle::joined() const {
  BoxCopy box = boxes[0];
  if (boxes.size() == 1) return box;
  Loop across = step_between(boxes[0].plan, boxes[1].plan);
  across.extent = std::ssize(boxes);
  std::vector<Loop>& loops = box.plan.loops;
  const auto is_inner = [&](const Loop& loop) { return loop.dst_stride < across.dst_stride; };
  loops.insert(std::find_if(loops.begin(), loops.end(), is_inner), across);
  return box;
}

void sort_by_destination(std::vector<BoxCopy>& boxes) {
  const auto starts_earlier = [](const BoxCopy& a, const BoxCopy& b) {
    return std::pair(a.destination, a.plan.dst_offset) <
           std::pair(b.destination, b.plan.dst_offset);
  };
  if (!std::is_sorted(boxes.begin(), boxes.end(), starts_earlier)) {
    std::sort(boxes.begin(), boxes.end(), starts_earlier);
  }
}

std::vector<Bundle> bundle_boxes(std::vector<BoxCopy>& boxes) {
  sort_by_destination(boxes);
  std::vector<Bundle> bundles;
  bundles.reserve(boxes.size());
  for (std::span<const BoxCopy> rest = boxes; !rest.empty();) {
    bundles.push_back({rest.first(count_bundled(rest))});
    rest = rest.subspan(bundles.back().boxes.size());
  }
  return bundles;
}

}  // namespace restride
