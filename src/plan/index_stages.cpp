#include "plan/index_stages.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "plan/passes.hpp"

namespace restride {
namespace {

using Parts = std::vector<SparsePart>;

[[noreturn]] void refuse(std::string_view what) {
  fail("it {}, but a sparse tensor's elements may each move to only one place", what);
}

// The part's last stage if that is a Regrouping, or else a new one. Zeros after the entries add no
// stage, but change the shape.
Regrouping& open_regrouping(SparsePart& part, const Dims& shape) {
  auto* last = std::get_if<Regrouping>(&part.stages.back());
  if (last != nullptr && last->new_shape() == shape) return *last;
  return std::get<Regrouping>(part.stages.emplace_back(Regrouping(shape)));
}

void add_reshape(SparsePart& part, const Dims& shape, const Dims& new_shape) {
  if (open_regrouping(part, shape).reshape(new_shape)) return;
  std::get<Regrouping>(part.stages.emplace_back(Regrouping(shape))).reshape(new_shape);
}

// Entries are dropped before a Regrouping that would only copy them.
void add_selection(SparsePart& part, const IndexSelection& selection) {
  const auto* last = std::get_if<Regrouping>(&part.stages.back());
  const bool copies = last != nullptr && last->new_shape() == last->shape() && last->keeps_order();
  part.stages.insert(part.stages.end() - (copies ? 1 : 0), selection);
}

void add_slice(SparsePart& part, const step::Slice& slice, int64_t size) {
  const auto [first, count] = range_of(slice, size);
  const int64_t stride = count > 1 ? std::abs(slice.stride) : 1;
  const int64_t length = count > 0 ? (count - 1) * stride + 1 : 0;
  const bool flips = slice.stride < 0 && count > 1;
  const int64_t lowest = flips ? first - length + 1 : first;
  if (count < size) add_selection(part, {slice.axis, size, lowest, length, stride});
  if (count == 0 || (first == 0 && stride == 1)) return;
  part.stages.emplace_back(IndexShift{slice.axis, flips, flips ? first : -first, 0, stride});
}

void add_roll(SparsePart& part, const step::Roll& roll, int64_t size) {
  const int64_t shift = size > 0 ? roll.shift.value() % size : 0;
  if (shift == 0) return;
  part.stages.emplace_back(IndexShift{roll.axis, false, shift > 0 ? shift - size : shift, size});
}

void add_offset(SparsePart& part, int axis, int64_t offset) {
  if (offset > 0) part.stages.emplace_back(IndexShift{axis, false, offset});
}

void add_pad(SparsePart& part, const step::Pad& pad) {
  if (pad.mode != PadMode::Constant) refuse("repeats elements");
  if (std::count(pad.element.begin(), pad.element.end(), std::byte{0}) != std::ssize(pad.element)) {
    fail("a sparse tensor can be padded only with zeros");
  }
  for (int axis = 0; axis < pad.margins.size(); ++axis) {
    add_offset(part, axis, pad.margins[axis].before.value());
  }
}

void add_step(SparsePart& part, const Node& node, const Dims& shape) {
  const Visitor cases{
      [&](const step::Reshape&) { add_reshape(part, shape, node.shape); },
      [&](const step::Permute& permute) { open_regrouping(part, shape).permute(permute.axes); },
      [&](const step::Slice& slice) { add_slice(part, slice, shape[slice.axis]); },
      [&](const step::Roll& roll) { add_roll(part, roll, shape[roll.axis]); },
      [&](const step::Pad& pad) { add_pad(part, pad); },
      [](const step::Take&) { refuse("may repeat elements"); },
      [](const step::Convert&) { refuse("converts values"); },
      [](const auto&) { refuse("repeats elements"); }};
  std::visit(cases, node.step);
}

bool keeps_order(const IndexStage& stage) {
  const Visitor cases{[](const Regrouping& regrouping) { return regrouping.keeps_order(); },
                      [](const IndexShift& shift) { return !shift.flips && shift.period == 0; },
                      [](const IndexSelection&) { return true; }};
  return std::visit(cases, stage);
}

class Planner {
 public:
  explicit Planner(const Chain& chain) : nodes_(chain.nodes()), uses_(chain.use_counts()) {
    for (int id = 0; id < uses_.size(); ++id) {
      parts_.push_back(uses_[id] > 0 ? parts_of(nodes_[id]) : Parts());
    }
    move.parts = std::move(parts_.back());
    move.shape = nodes_[chain.result()].shape;
    for (const SparsePart& part : move.parts) {
      move.keeps_order &= std::all_of(part.stages.begin(), part.stages.end(), keeps_order);
    }
  }

  SparseMove move;

 private:
  Parts take(int id) { return --uses_[id] == 0 ? std::move(parts_[id]) : parts_[id]; }

  Parts parts_of(const Node& node) {
    for (const int64_t size : node.shape) move.longest_axis = std::max(move.longest_axis, size);
    if (const auto* input = std::get_if<step::Input>(&node.step)) {
      return {{input->index, {Regrouping(node.shape)}}};
    }
    if (const auto* join = std::get_if<step::Concatenate>(&node.step))
      return joined(node, join->axis);
    Parts parts = take(node.operands[0]);
    for (SparsePart& part : parts) add_step(part, node, nodes_[node.operands[0]].shape);
    return parts;
  }

  Parts joined(const Node& node, int axis) {
    Parts all;
    int64_t offset = 0;
    for (const int operand : node.operands) {
      for (SparsePart& part : take(operand))
        add_offset(all.emplace_back(std::move(part)), axis, offset);
      offset += nodes_[operand].shape[axis];
      if (all.size() > kMaxInputs) fail("it joins more than the limit of {} tensors", kMaxInputs);
    }
    move.keeps_order &= std::count(node.shape.begin(), node.shape.begin() + axis, 1) == axis;
    return all;
  }

  const std::vector<Node>& nodes_;
  SmallVector<int> uses_;
  std::vector<Parts> parts_;  // For each node that is still to be read.
};

}  // namespace

SparseMove plan_sparse_move(const Chain& chain) { return Planner(chain).move; }

}  // namespace restride
