#include "steps/chain.hpp"

#include <algorithm>

#include "steps/conversion.hpp"
#include "steps/scalar.hpp"

namespace restride {
namespace {

// Python's rule: count from the end if negative, then stay within what the direction can reach.
int64_t slice_bound(int64_t index, int64_t size, bool forwards) {
  if (index < 0) index += size;
  return forwards ? std::clamp<int64_t>(index, 0, size) : std::clamp<int64_t>(index, -1, size - 1);
}

}  // namespace

SliceRange range_of(const step::Slice& slice, int64_t axis_size) {
  const bool forwards = slice.stride > 0;
  const int64_t start = slice.start.value_or(forwards ? 0 : axis_size).value();
  const int64_t stop = slice.stop.value_or(forwards ? axis_size : -axis_size - 1).value();
  const int64_t first = slice_bound(start, axis_size, forwards);
  const int64_t end = slice_bound(stop, axis_size, forwards);
  const int64_t distance = std::max<int64_t>(forwards ? end - first : first - end, 0);
  return {first, ceil_div(distance, std::abs(slice.stride))};
}

Chain::Chain(Sizing sizing) : is_sparse_(sizing == Sizing::Sparse) {
  nodes_.reserve(4);  // An input, a reshape, a permutation and a reshape.
  if (sizing == Sizing::Symbolic) symbols_ = std::make_shared<Symbols>();
}

void Chain::clear() {
  nodes_.clear();
  results_.clear();
  input_count_ = 0;
}

Value Chain::add_input(DType dtype, const Extents& shape) {
  return add(step::Input{input_count_++}, {}, dtype, Extents(shape));
}

Node& Chain::add_node(NodeIds&& operands, DType dtype, Extents&& shape) {
  Node& node = nodes_.emplace_back(std::move(operands), dtype, std::move(shape));
  if (symbols_) node.assumption_count = symbols_->assumptions().size();
  return node;
}

Value Chain::append(const Chain& other, Values inputs) {
  std::vector<int> new_ids;
  for (Node node : other.nodes_) {
    if (const auto* input = std::get_if<step::Input>(&node.step)) {
      new_ids.push_back(inputs[input->index].id());
      continue;
    }
    for (int& operand : node.operands) operand = new_ids[operand];
    new_ids.push_back(static_cast<int>(nodes_.size()));
    nodes_.push_back(std::move(node));
  }
  return {*this, new_ids[other.result()]};
}

void Chain::set_results(Values values) {
  results_.clear();
  for (const Value value : values) results_.push_back(value.id());
}

void Chain::set_result(Value value) { set_results({&value, 1}); }

SmallVector<int> Chain::use_counts(const NodeIds& ends, Operands followed) const {
  if (ends.empty()) return {};
  SmallVector<int> counts(*std::max_element(ends.begin(), ends.end()) + 1, 0);
  for (const int id : ends) ++counts[id];
  for (int id = counts.size() - 1; id >= 0; --id) {
    if (counts[id] == 0) continue;
    const Node& node = nodes_[id];
    const bool skips_indices =
        followed == Operands::NoIndices && std::holds_alternative<step::Take>(node.step);
    for (int i = 0; i < (skips_indices ? 1 : node.operands.size()); ++i) ++counts[node.operands[i]];
  }
  return counts;
}

int Chain::before_last_reshapes(int id) const {
  while (std::holds_alternative<step::Reshape>(nodes_[id].step)) id = nodes_[id].operands[0];
  return id;
}

int64_t Chain::footprint() const {
  size_t bytes = nodes_.capacity() * sizeof(Node);
  for (const Node& node : nodes_) {
    if (const auto* pad = std::get_if<step::Pad>(&node.step)) bytes += 2 * pad->element.size();
    if (const auto* convert = std::get_if<step::Convert>(&node.step)) {
      bytes += (convert->scale.size() + convert->bias.size()) * sizeof(double);
    }
    if (const auto* take = std::get_if<step::Take>(&node.step)) {
      bytes += take->indices.size() * sizeof(int64_t) + 2 * take->element.size();
    }
  }
  return static_cast<int64_t>(bytes);
}

Size Value::size(int axis) const {
  const int64_t now = extents()[axis];
  Symbols* symbols = chain_->symbols();
  return symbols != nullptr ? symbols->make(Expression::Kind::Axis, id_, axis, now) : Size(now);
}

Shape Value::shape() const {
  Shape sizes = extents();
  for (int axis = 0; chain_->symbols() != nullptr && axis < rank(); ++axis)
    sizes[axis] = size(axis);
  return sizes;
}

bool Value::has_shape(const Shape& other) const {
  if (other.size() != rank()) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (!other[axis].is(size(axis))) return false;
  }
  return true;
}

Value Value::reshape(const Shape& new_shape) const {
  return has_shape(new_shape) ? *this : then(step::Reshape{new_shape}, values_of(new_shape));
}

Value Value::permute(const Axes& axes) const {
  if (std::is_sorted(axes.begin(), axes.end())) return *this;
  const Extents& sizes = extents();
  Extents result = sizes;
  for (int axis = 0; axis < axes.size(); ++axis) result[axis] = sizes[axes[axis]];
  return then(step::Permute{axes}, std::move(result));
}

Value Value::slice(int axis, std::optional<Size> start, std::optional<Size> stop,
                   int64_t stride) const {
  if (start.value_or(0).is(0) && (!stop || stop->is(size(axis))) && stride == 1) return *this;
  const step::Slice slice{axis, start, stop, std::max(stride, -kInt64Max)};
  Extents result = extents();
  result[axis] = range_of(slice, result[axis]).count;
  return then(slice, std::move(result));
}

Value Value::broadcast(const Shape& new_shape) const {
  return has_shape(new_shape) ? *this : then(step::Broadcast{new_shape}, values_of(new_shape));
}

Value Value::window(int axis, Size window_size, Size stride) const {
  Extents result = extents();
  result.push_back(window_size.value());
  result[axis] = (extents()[axis] - window_size.value()) / stride.value() + 1;
  return then(step::Window{axis, window_size, stride}, std::move(result));
}

Value Value::pad(const MarginList& margins, PadMode mode, const Scalar& value) const {
  std::vector<std::byte> element = encode_scalar(value, dtype());
  const auto is_none = [](const Margin& m) { return m.before.is(0) && m.after.is(0); };
  if (std::all_of(margins.begin(), margins.end(), is_none)) return *this;
  Extents result;
  for (int axis = 0; axis < rank(); ++axis) {
    const auto [before, after] = margins[axis];
    result.push_back(checked_add(extents()[axis], checked_add(before.value(), after.value())));
  }
  return then(step::Pad{margins, mode, without_bytes(value), std::move(element)},
              std::move(result));
}

Value Value::roll(int axis, Size shift) const {
  return shift.is(0) ? *this : then(step::Roll{axis, shift}, Extents(extents()));
}

Value Value::convert(const Convert& request) const {
  step::Convert checked = check_convert(request, dtype(), extents());
  if (checked.axis >= 0) size(checked.axis).fixed();  // There is a number for each index.
  if (checked.formula == Formula::Cast && request.dtype == dtype()) return *this;
  return chain_->add(std::move(checked), {id_}, request.dtype, Extents(extents()));
}

Value concatenate(Values parts, int axis) {
  const Value first = parts.front();
  if (parts.size() == 1) return first;
  Extents result = first.extents();
  result[axis] = 0;
  NodeIds operands;
  for (const Value part : parts) {
    result[axis] = checked_add(result[axis], part.extents()[axis]);
    operands.push_back(part.id());
  }
  return first.chain().add(step::Concatenate{axis}, std::move(operands), first.dtype(),
                           std::move(result));
}

}  // namespace restride
