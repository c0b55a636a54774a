#include "steps/gradient.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "base/numbers.hpp"
#include "geometry/shape.hpp"

namespace restride {
namespace {

// A node that reads a value, or else the number of a result that it is.
struct Reader {
  int node = -1;
  int result = -1;
  int64_t offset = 0;  // Where the value lies in a concatenation, or where a slice starts in it.
};
using Readers = std::vector<Reader>;

// A reader without elements adds nothing to a gradient, so it counts only where there is no other.
void drop_empty_readers(const Chain& chain, Readers& readers) {
  if (readers.size() < 2) return;
  const Reader first = readers[0];
  std::erase_if(readers,
                [&](Reader r) { return r.node >= 0 && has_zero(chain.nodes()[r.node].shape); });
  if (readers.empty()) readers.push_back(first);
}

std::vector<Readers> find_readers(const Chain& chain) {
  const SmallVector<int> uses = chain.use_counts();
  std::vector<Readers> readers(uses.size());
  for (int i = 0; i < chain.results().size(); ++i)
    readers[chain.results()[i]].push_back({.result = i});
  for (int id = 0; id < uses.size(); ++id) {
    if (uses[id] == 0) continue;
    const Node& node = chain.nodes()[id];
    const auto* join = std::get_if<step::Concatenate>(&node.step);
    const auto* slice = std::get_if<step::Slice>(&node.step);
    int64_t offset = 0;
    for (const int operand : node.operands) {
      const Extents& shape = chain.nodes()[operand].shape;
      if (slice != nullptr) offset = range_of(*slice, shape[slice->axis]).first;
      readers[operand].push_back({.node = id, .offset = offset});
      if (join != nullptr) offset += shape[join->axis];
    }
  }
  for (Readers& some : readers) {
    drop_empty_readers(chain, some);
    std::sort(some.begin(), some.end(), [](Reader a, Reader b) { return a.offset < b.offset; });
  }
  return readers;
}

Value pad_axis(Value x, int axis, int64_t before, int64_t after) {
  MarginList margins(x.rank(), {0, 0});
  margins[axis] = {before, after};
  return x.pad(margins);
}

// `axis` counts rows, and the next axis runs along each. Lays the rows out on one axis, `stride`
// apart, with zeros between them.
Value spread_rows(Value rows, int axis, int64_t stride) {
  const int64_t count = rows.extents()[axis];
  const int64_t length = rows.extents()[axis + 1];
  if (count > 1) rows = pad_axis(rows, axis + 1, 0, stride - length);
  Shape merged = rows.shape();
  merged[axis + 1] = merged[axis + 1] * count;
  merged.erase(axis);
  return rows.reshape(merged).slice(axis, 0, (count - 1) * stride + length);
}

// Puts each element back where the slice took it, among zeros.
Value unslice(Value gradient, const step::Slice& slice, int64_t size) {
  const int axis = slice.axis;
  auto [first, count] = range_of(slice, size);
  if (count == 0) return pad_axis(gradient, axis, 0, size);
  if (slice.stride < 0) {
    gradient = gradient.slice(axis, {}, {}, -1);
    first += (count - 1) * slice.stride;
  }
  if (const int64_t stride = std::abs(slice.stride); stride > 1 && count > 1) {
    Shape rows = gradient.shape();
    rows.insert(axis + 1, 1);
    gradient = spread_rows(gradient.reshape(rows), axis, stride);
  }
  return pad_axis(gradient, axis, first, size - first - gradient.extents()[axis]);
}

// The same for windows, unless they overlap.
std::optional<Value> unwindow(Value gradient, const step::Window& window, int64_t size) {
  const int axis = window.axis;
  if (gradient.extents()[axis] > 1 && window.stride < window.size) return std::nullopt;
  Axes order;
  for (int other = 0; other < gradient.rank() - 1; ++other) order.push_back(other);
  order.insert(axis + 1, gradient.rank() - 1);
  gradient = spread_rows(gradient.permute(order), axis, window.stride.value());
  return pad_axis(gradient, axis, 0, size - gradient.extents()[axis]);
}

bool carries_gradients(DType dtype) {
  const bool is_float = dtype.kind == DType::Kind::Float || dtype.kind == DType::Kind::BFloat;
  return is_float && ResultTypes::index_of(dtype) >= 0;
}

// The gradient of `operand`, given that of the node that reads it.
std::optional<Value> step_back(Value gradient, const Node& node, const Node& operand,
                               int64_t offset) {
  using Result = std::optional<Value>;
  const Visitor steps{
      [&](const step::Reshape&) -> Result { return gradient.reshape(operand.shape); },
      [&](const step::Permute& permute) -> Result {
        return gradient.permute(inverse(permute.axes));
      },
      [&](const step::Slice& slice) -> Result {
        return unslice(gradient, slice, operand.shape[slice.axis]);
      },
      [&](const step::Window& window) -> Result {
        return unwindow(gradient, window, operand.shape[window.axis]);
      },
      [&](const step::Pad& pad) -> Result {
        if (pad.mode != PadMode::Constant) return std::nullopt;
        for (int axis = 0; axis < gradient.rank(); ++axis) {
          const Size before = pad.margins[axis].before;
          gradient = gradient.slice(axis, before, before + operand.shape[axis]);
        }
        return gradient;
      },
      [&](const step::Roll& roll) -> Result {
        const int64_t size = std::max<int64_t>(node.shape[roll.axis], 1);
        return gradient.roll(roll.axis, -(roll.shift.value() % size));
      },
      [&](const step::Concatenate& join) -> Result {
        return gradient.slice(join.axis, offset, offset + operand.shape[join.axis]);
      },
      [&](const step::Convert& convert) -> Result {
        const bool is_linear = convert.formula <= Formula::Multiply && node.operands.size() == 1;
        if (!is_linear || !carries_gradients(node.dtype) || !carries_gradients(operand.dtype)) {
          return std::nullopt;
        }
        const auto axis = convert.axis < 0 ? std::nullopt : std::optional<int64_t>(convert.axis);
        return gradient.convert(
            {.dtype = operand.dtype, .axis = axis, .double_scale = convert.scale});
      },
      [](const auto&) -> Result { return std::nullopt; }};
  return std::visit(steps, node.step);
}

// The gradient of each node that depends on an input, the last node first.
using NodeGradients = std::map<int, std::optional<Value>, std::greater<>>;

// The gradient of a value that several slices read, if they are parts of one axis that do not
// overlap.
std::optional<Value> join_parts(const Chain& chain, const Node& whole, const Readers& readers,
                                const NodeGradients& gradients) {
  std::vector<Value> parts;
  int axis = -1;
  int64_t end = 0;
  for (const Reader& reader : readers) {
    if (reader.node < 0) return std::nullopt;
    const auto* slice = std::get_if<step::Slice>(&chain.nodes()[reader.node].step);
    if (slice == nullptr || slice->stride != 1 || reader.offset < end) return std::nullopt;
    if (!parts.empty() && slice->axis != axis) return std::nullopt;
    axis = slice->axis;
    parts.push_back(pad_axis(gradients.at(reader.node).value(), axis, reader.offset - end, 0));
    end += parts.back().extents()[axis];
  }
  return pad_axis(concatenate(parts, axis), axis, 0, whole.shape[axis] - end);
}

std::optional<Chain> gradient_of(const Chain& chain, int input,
                                 const std::vector<Readers>& readers) {
  const std::vector<Node>& nodes = chain.nodes();
  NodeGradients gradients;
  for (std::vector<int> open{input}; !open.empty();) {
    const int id = open.back();
    open.pop_back();
    if (id < 0 || !gradients.try_emplace(id).second) continue;
    for (const Reader& reader : readers[id]) open.push_back(reader.node);
  }
  Chain back;
  for (const int id : chain.results()) back.add_input(nodes[id].dtype, nodes[id].shape);
  for (auto& [id, gradient] : gradients) {
    const auto [node, result, offset] = readers[id][0];
    if (readers[id].size() > 1) {
      gradient = join_parts(chain, nodes[id], readers[id], gradients);
    } else if (node >= 0) {
      gradient = step_back(gradients.at(node).value(), nodes[node], nodes[id], offset);
    } else {
      gradient = Value(back, result);
    }
    if (!gradient) return std::nullopt;
  }
  back.set_result(gradients.at(input).value());
  return back;
}

}  // namespace

std::optional<Gradients> find_gradients(const Chain& chain, const std::vector<bool>& wanted) {
  const std::vector<Readers> readers = find_readers(chain);
  Gradients gradients(chain.input_count());
  for (int id = 0; id < std::ssize(readers); ++id) {
    const auto* input = std::get_if<step::Input>(&chain.nodes()[id].step);
    if (input == nullptr || readers[id].empty() || !wanted[input->index]) continue;
    gradients[input->index] = gradient_of(chain, id, readers);
    if (!gradients[input->index]) return std::nullopt;
  }
  return gradients;
}

}  // namespace restride
