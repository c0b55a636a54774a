#include "checkpoint/scale_steps.hpp"

#include <algorithm>

#include "geometry/shape.hpp"
#include "runtime/program.hpp"
#include "steps/scalar.hpp"

namespace restride::cli {
namespace {

// A companion with an axis for each of the weight's, which counts the blocks there.
struct Grid {
  Value numbers;
  Block block;

  int64_t count(int axis) const { return numbers.extents()[axis]; }
  // For a step that keeps each element in the block or drops it, one block is as good as no block.
  int64_t size_within(int axis) const { return count(axis) == 1 ? kWholeAxis : block[axis]; }
};

[[noreturn]] void refuse(int64_t block, std::string_view what) {
  if (block == kUnknownSize) {
    fail(
        "the size of its blocks is not known; give --block, or put config.json beside the weights");
  }
  if (block == kWholeAxis) fail("{} would part the weight from its scales", what);
  fail("{} would part the weight from its scales, which are for blocks of {}", what, block);
}

bool is_multiple(int64_t number, int64_t block) {
  return block != kUnknownSize && number % block == 0;
}

// Axes [begin, end) of a shape.
struct AxisRange {
  const Extents& shape;
  int begin;
  int end;
};

// The block of axes that merge into one. Only the last block of all may be short.
int64_t merged_block(const Grid& grid, AxisRange axes) {
  int64_t inner = 1;
  int axis = axes.end - 1;
  for (; axis >= axes.begin && grid.count(axis) == 1; --axis) inner *= axes.shape[axis];
  if (axis < axes.begin) return kWholeAxis;
  const int64_t block = grid.block[axis];
  for (int outer = axes.begin; outer < axis; ++outer) {
    if (grid.count(outer) != axes.shape[outer] || !is_multiple(axes.shape[axis], block)) {
      refuse(block == kUnknownSize ? block : kWholeAxis, "merging these axes");
    }
  }
  return block * inner;
}

void split_block(int64_t whole_block, AxisRange axes, Block& block) {
  int64_t left = whole_block;
  for (int axis = axes.end - 1; axis > axes.begin; --axis) {
    const int64_t size = axes.shape[axis];
    if (size == 1) continue;
    if (left == kWholeAxis || (left != kUnknownSize && left % size == 0)) {
      block[axis] = kWholeAxis;
      if (left != kWholeAxis) left /= size;
    } else {
      if (!is_multiple(size, left)) refuse(whole_block, "splitting this axis");
      block[axis] = std::exchange(left, 1);
    }
  }
  block[axes.begin] = left;
}

class Follower {
 public:
  Follower(const Chain& weight, const std::vector<const NamedTensor*>& companions)
      : weight_(weight), companions_(companions) {
    const Block& block = companions[0]->block;
    // One number for all stays that, unless weights are stacked.
    is_single_ = companions.size() == 1 &&
                 std::count(block.begin(), block.end(), kWholeAxis) == std::ssize(block);
  }

  ScaleSteps finish() && {
    for (const Node& node : weight_.nodes()) {
      grids_.push_back(std::visit([&](const auto& step) { return follow(step, node); }, node.step));
    }
    // It lacks as many of the last axes as it did, where it can.
    const NamedTensor& first = *companions_[0];
    const int lacked = std::ssize(first.block) - first.content->rank();
    std::vector<Value> results;
    for (const int id : weight_.results()) {
      Shape shape = grids_[id].numbers.shape();
      for (int i = 0; i < lacked && !shape.empty() && shape.back().is(1); ++i)
        shape.erase(shape.size() - 1);
      results.push_back(is_single_ ? Value(steps_.chain, 0) : grids_[id].numbers.reshape(shape));
      steps_.blocks.push_back(grids_[id].block);
    }
    steps_.chain.set_results(results);
    return std::move(steps_);
  }

 private:
  const Grid& grid_before(const Node& node) const { return grids_[node.operands[0]]; }
  const Extents& shape_before(const Node& node) const {
    return weight_.nodes()[node.operands[0]].shape;
  }

  Grid follow(const step::Input& input, const Node& node) {
    const NamedTensor& companion = *companions_[input.index];
    Shape shape(node.shape.size(), 1);
    std::copy_n(companion.content->shape.begin(), std::min(shape.size(), companion.content->rank()),
                shape.begin());
    return {companion.content->add_as_input(steps_.chain).reshape(shape), companion.block};
  }

  Grid follow(const step::Reshape& /*reshape*/, const Node& node) const {
    const Grid& grid = grid_before(node);
    const Extents& old = shape_before(node);
    const Extents& shape = node.shape;
    Block block(shape.size(), is_single_ ? kWholeAxis : 1);
    if (is_single_) return {grid.numbers.reshape(Shape(shape.size(), 1)), block};
    if (has_zero(shape)) refuse(kWholeAxis, "reshaping it while it is empty");
    Shape counts(shape.size(), 1);
    for (int from = 0, to = 0;;) {
      while (from < old.size() && old[from] == 1) ++from;
      while (to < shape.size() && shape[to] == 1) ++to;
      if (from == old.size()) break;
      AxisRange merged{old, from, from + 1};
      AxisRange split{shape, to, to + 1};
      for (int64_t a = old[from], b = shape[to]; a != b;) {
        a < b ? a *= old[merged.end++] : b *= shape[split.end++];
      }
      if (merged.end == from + 1 && split.end == to + 1) {
        block[to] = grid.block[from];
        counts[to] = grid.count(from);
      } else {
        const int64_t whole_block = merged_block(grid, merged);
        if (whole_block == kUnknownSize) refuse(whole_block, "");
        split_block(whole_block, split, block);
        for (int axis = to; axis < split.end; ++axis)
          counts[axis] = ceil_div(shape[axis], block[axis]);
      }
      from = merged.end;
      to = split.end;
    }
    return {grid.numbers.reshape(counts), block};
  }

  Grid follow(const step::Permute& permute, const Node& node) const {
    const Grid& grid = grid_before(node);
    Block block;
    for (const int axis : permute.axes) block.push_back(grid.block[axis]);
    return {grid.numbers.permute(permute.axes), block};
  }

  Grid follow(const step::Slice& slice, const Node& node) const {
    Grid grid = grid_before(node);
    const int axis = slice.axis;
    const int64_t block = grid.size_within(axis);
    const auto [first, count] = range_of(slice, shape_before(node)[axis]);
    if (block == kWholeAxis) return grid;
    if (block == 1)
      return {grid.numbers.slice(axis, slice.start, slice.stop, slice.stride), grid.block};
    if (count == 0) return {grid.numbers.slice(axis, 0, 0), grid.block};
    if (std::abs(slice.stride) != 1 || !is_multiple(slice.stride > 0 ? first : first + 1, block)) {
      refuse(block, text("a cut at {} with a step of {}", first, slice.stride));
    }
    const Value from_first = grid.numbers.slice(axis, first / block, {}, slice.stride);
    return {from_first.slice(axis, 0, ceil_div(count, block)), grid.block};
  }

  Grid follow(const step::Broadcast& /*broadcast*/, const Node& node) const {
    Grid grid = grid_before(node);
    Shape counts = grid.numbers.shape();
    for (int axis = 0; axis < counts.size(); ++axis) {
      if (node.shape[axis] == shape_before(node)[axis]) continue;
      counts[axis] = ceil_div(node.shape[axis], grid.block[axis]);
    }
    return {is_single_ ? grid.numbers : grid.numbers.broadcast(counts), grid.block};
  }

  Grid follow(const step::Window& window, const Node& node) const {
    Grid grid = grid_before(node);
    const int64_t block = grid.size_within(window.axis);
    if (block != 1 && block != kWholeAxis) refuse(block, "cutting it into windows");
    grid.block[window.axis] = block;
    grid.block.push_back(block);
    return {grid.numbers.window(window.axis, block == 1 ? window.size : 1, window.stride),
            grid.block};
  }

  // Zeros stay zeros under any scale, so their blocks take that of the edge.
  Grid follow(const step::Pad& pad, const Node& node) const {
    const Grid& grid = grid_before(node);
    const bool is_constant = pad.mode == PadMode::Constant;
    if (is_constant) check_fill(pad.value);
    MarginList margins;
    for (int axis = 0; axis < node.shape.size(); ++axis) {
      const int64_t before = pad.margins[axis].before.value();
      const int64_t block = grid.block[axis];
      if (block == kWholeAxis || node.shape[axis] == shape_before(node)[axis]) {
        margins.push_back({0, 0});
        continue;
      }
      if (grid.count(axis) == 0 || !is_multiple(before, block) || (!is_constant && block != 1)) {
        refuse(block, "this padding");
      }
      margins.push_back(
          {before / block, ceil_div(node.shape[axis] - before, block) - grid.count(axis)});
    }
    return {grid.numbers.pad(margins, is_constant ? PadMode::Edge : pad.mode), grid.block};
  }

  Grid follow(const step::Roll& roll, const Node& node) const {
    Grid grid = grid_before(node);
    const int64_t block = grid.size_within(roll.axis);
    if (block == kWholeAxis) return grid;
    if (!is_multiple(roll.shift.value(), block) || !is_multiple(node.shape[roll.axis], block)) {
      refuse(block, "this shift");
    }
    return {grid.numbers.roll(roll.axis, roll.shift.value() / block), grid.block};
  }

  Grid follow(const step::Concatenate& join, const Node& node) {
    Grid first = grid_before(node);
    const int64_t block = first.block[join.axis];
    std::vector<Value> parts;
    for (const int id : node.operands) {
      const Grid& grid = grids_[id];
      const Extents& shape = weight_.nodes()[id].shape;
      for (int axis = 0; axis < shape.size(); ++axis) {
        if (std::min(grid.block[axis], shape[axis]) != std::min(first.block[axis], shape[axis]) ||
            (axis != join.axis && grid.count(axis) != first.count(axis))) {
          fail("the weights have blocks of different sizes");
        }
      }
      if (block == kWholeAxis) continue;
      parts.push_back(shape[join.axis] == 0 ? grid.numbers.slice(join.axis, 0, 0) : grid.numbers);
      if (std::ssize(parts) < node.operands.size() && !is_multiple(shape[join.axis], block)) {
        refuse(block, text("joining a part of size {}", shape[join.axis]));
      }
    }
    if (block != kWholeAxis)
      return {add_call(find_op("concatenate"), parts, with(int64_t{join.axis}), {}), first.block};
    steps_.needs_equal_inputs = true;
    return first;
  }

  // Each new block must draw on one old block alone.
  Grid follow(const step::Take& take, const Node& node) {
    Grid grid = grid_before(node);
    if (take.fill) check_fill(*take.fill);
    const int64_t block = grid.block[take.axis];
    if (block == kWholeAxis) return grid;
    if (block == kUnknownSize || grid.count(take.axis) == 0) refuse(block, "taking these indices");
    std::vector<int64_t> entries = take.indices;
    to_table_entries(entries, shape_before(node)[take.axis], take.fill.has_value());
    std::vector<int64_t> blocks(ceil_div(std::ssize(entries), block), -1);
    for (int64_t i = 0; i < std::ssize(entries); ++i) {
      if (entries[i] < 0) continue;
      const int64_t before = std::exchange(blocks[i / block], entries[i] / block);
      if (before >= 0 && before != entries[i] / block) refuse(block, "taking these indices");
    }
    Extents counts = grid.numbers.extents();
    counts[take.axis] = std::ssize(blocks);
    return {steps_.chain.add(step::Take{take.axis, std::move(blocks), {}, {}}, {grid.numbers.id()},
                             grid.numbers.dtype(), std::move(counts)),
            grid.block};
  }

  static Grid follow(const step::Convert& /*convert*/, const Node& /*node*/) {
    refuse(kWholeAxis, "converting it");
  }

  void check_fill(const Scalar& value) const {
    if (!is_zero(value) || companions_[0]->role == Role::ZeroPoint) {
      fail("what it is filled with would be scaled; dequantize it first");
    }
  }

  const Chain& weight_;
  const std::vector<const NamedTensor*>& companions_;
  bool is_single_;
  std::vector<Grid> grids_;  // For each of the weight's nodes.
  ScaleSteps steps_;
};

}  // namespace

ScaleSteps follow(const Chain& weight_steps, const std::vector<const NamedTensor*>& companions) {
  return Follower(weight_steps, companions).finish();
}

}  // namespace restride::cli
