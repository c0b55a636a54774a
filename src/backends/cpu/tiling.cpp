#include "backends/cpu/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace restride::cpu {
namespace {

// The loops' numbers, from the shortest stride on a side to the longest.
std::vector<size_t> innermost_first(const Box& box, Side side) {
  std::vector<size_t> order(box.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(std::abs(box[a].*side), b) < std::pair(std::abs(box[b].*side), a);
  });
  return order;
}

// How far one side's run reaches, and the loop that would lengthen it.
struct Reach {
  int64_t run = 1;
  std::optional<size_t> next;
};

Reach reach(const Box& box, const Extents& extents, const std::vector<size_t>& order) {
  int64_t run = 1;
  for (const size_t i : order) {
    run *= extents[i];
    if (extents[i] < box[i].extent) return {run, i};
  }
  return {run, std::nullopt};
}

// Keeps doubling the side whose run falls shorter of its aim.
Extents choose_extents(const Box& box, const BoxLimits& limits) {
  const std::vector<size_t> src_order = innermost_first(box, &Loop::src_stride);
  const std::vector<size_t> dst_order = innermost_first(box, &Loop::dst_stride);
  Extents extents(box.size(), 1);
  for (int64_t elements = 1;;) {
    const Reach src = reach(box, extents, src_order);
    const Reach dst = reach(box, extents, dst_order);
    const bool has_runs = src.run >= limits.src_run && dst.run >= limits.dst_run;
    if (!src.next || !dst.next || (has_runs && elements >= limits.least)) return extents;
    const size_t i = dst.run * limits.src_run <= src.run * limits.dst_run ? *dst.next : *src.next;
    const int64_t longer = std::min(2 * extents[i], box[i].extent);
    elements = elements / extents[i] * longer;
    if (elements > limits.most) return extents;
    extents[i] = longer;
  }
}

}  // namespace

Grid::Grid(const Box& box, const BoxLimits& limits) : shapes_{box} {
  const Extents extents = choose_extents(box, limits);
  for (size_t i = box.size(); i-- > 0;) {
    const Loop& loop = box[i];
    const int64_t step = extents[i];
    const int64_t count = (loop.extent + (step - 1) / 2) / step;
    if (count == 1) continue;
    const int64_t last = loop.extent - (count - 1) * step;
    const size_t known = shapes_.size();
    for (Box& shape : shapes_) shape[i].extent = step;
    for (size_t s = 0; s < known && last != step; ++s) {
      shapes_.push_back(shapes_[s]);
      shapes_.back()[i].extent = last;
    }
    const Loop steps{count, step * loop.src_stride, step * loop.dst_stride,
                     step * loop.scale_stride};
    axes_.push_back({steps, last != step ? known : 0});
    size_ *= count;
  }
}

Cell Grid::operator[](int64_t index) const {
  Cell cell;
  for (const auto& [steps, last_shape] : axes_) {
    const int64_t at = index % steps.extent;
    index /= steps.extent;
    cell.src += at * steps.src_stride;
    cell.dst += at * steps.dst_stride;
    cell.scale += at * steps.scale_stride;
    if (at + 1 == steps.extent) cell.shape += last_shape;
  }
  return cell;
}

Runs runs_of(const Box& box, Side side, int64_t element_bytes) {
  Runs runs{element_bytes, {0}};
  for (const size_t i : innermost_first(box, side)) {
    const int64_t stride = std::abs(box[i].*side);
    const int64_t length = (box[i].extent - 1) * stride;
    if (box[i].*side < 0) {
      for (int64_t& start : runs.starts) start -= length;
    }
    if (stride < runs.bytes + kLineBytes && runs.starts.size() == 1) {
      runs.bytes += length;
    } else {
      extend_offsets(runs.starts, box[i].extent, stride);
    }
  }
  return runs;
}

}  // namespace restride::cpu
