#include "steps/gradient.hpp"

#include "base/numbers.hpp"

namespace restride {
namespace {

// The one node that reads a value. For a concatenation, `offset` is where the value lies in it.
struct Reader {
  int node = -1;
  int64_t offset = 0;
};

std::vector<Reader> find_readers(const Chain& chain, const SmallVector<int>& uses) {
  std::vector<Reader> readers(uses.size());
  for (int id = 0; id < uses.size(); ++id) {
    if (uses[id] == 0) continue;
    const Node& node = chain.nodes()[id];
    const auto* join = std::get_if<step::Concatenate>(&node.step);
    int64_t offset = 0;
    for (const int operand : node.operands) {
      readers[operand] = {id, offset};
      if (join != nullptr) offset += chain.nodes()[operand].shape[join->axis];
    }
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

std::optional<Chain> gradient_of(const Chain& chain, int input, const SmallVector<int>& uses,
                                 const std::vector<Reader>& readers) {
  std::vector<int> path;
  for (int id = input; id != chain.result(); id = readers[id].node) {
    if (uses[id] > 1) return std::nullopt;
    path.push_back(id);
  }
  const std::vector<Node>& nodes = chain.nodes();
  Chain back;
  std::optional<Value> gradient =
      back.add_input(nodes[chain.result()].dtype, nodes[chain.result()].shape);
  for (auto id = path.rbegin(); id != path.rend(); ++id) {
    gradient = step_back(*gradient, nodes[readers[*id].node], nodes[*id], readers[*id].offset);
    if (!gradient) return std::nullopt;
  }
  back.set_result(*gradient);
  return back;
}

}  // namespace

std::optional<Gradients> find_gradients(const Chain& chain, const std::vector<bool>& wanted) {
  if (chain.results().size() > 1) return std::nullopt;
  const SmallVector<int> uses = chain.use_counts();
  const std::vector<Reader> readers = find_readers(chain, uses);
  Gradients gradients(chain.input_count());
  for (int id = 0; id < uses.size(); ++id) {
    const auto* input = std::get_if<step::Input>(&chain.nodes()[id].step);
    if (input == nullptr || uses[id] == 0 || !wanted[input->index]) continue;
    gradients[input->index] = gradient_of(chain, id, uses, readers);
    if (!gradients[input->index]) return std::nullopt;
  }
  return gradients;
}

}  // namespace restride
