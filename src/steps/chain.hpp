// The few steps that every op is written in, and chains of them. A chain describes a computation
// and holds no data: it is planned for a device, turned into a view, or run by a host library.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "base/numbers.hpp"
#include "geometry/size.hpp"
#include "restride/arguments.hpp"
#include "restride/options.hpp"

namespace restride {

struct Margin {
  Size before;
  Size after;
};
using MarginList = SmallVector<Margin, 4>;

// Axes are counted from 0 here, and an op has already checked every number.
namespace step {

// The chain's next input.
struct Input {
  int index;
};
// The same elements in the same order.
struct Reshape {
  Shape shape;
};
// Axis i of the result is axis `axes[i]`.
struct Permute {
  Axes axes;
};
// Python's `start:stop:stride`.
struct Slice {
  int axis;
  std::optional<Size> start;
  std::optional<Size> stop;
  int64_t stride;
};
// Unit axes grow to `shape`, which has the same rank.
struct Broadcast {
  Shape shape;
};
// The axis then counts windows, `stride` apart, and a new last axis runs along each.
struct Window {
  int axis;
  Size size;
  Size stride;
};
// NumPy's pad. `value` is the caller's number, if it gave one, and `element` is its bytes.
struct Pad {
  MarginList margins;
  PadMode mode;
  Scalar value;
  std::vector<std::byte> element;
};
// NumPy's roll on one axis, by any shift.
struct Roll {
  int axis;
  Size shift;
};
struct Concatenate {
  int axis;
};
// Picks indices of an axis. They are the second operand, which has one axis, or else `indices`.
// With a fill, one that is out of range gives that; without, a negative one counts from the end.
struct Take {
  int axis;
  std::vector<int64_t> indices;
  std::optional<Scalar> fill;
  std::vector<std::byte> element;  // The fill's bytes.
};
// The scale and the bias are each empty, one number, or one for each index of `axis`. Or either is
// a further operand, in that order, whose sizes are each the element's or 1.
struct Convert {
  DType dtype;
  Formula formula;
  std::vector<double> scale;
  std::vector<double> bias;
  int axis;  // -1 if both have at most one number.
  bool takes_scale = false;
  bool takes_bias = false;
};

}  // namespace step

using Step =
    std::variant<step::Input, step::Reshape, step::Permute, step::Slice, step::Broadcast,
                 step::Window, step::Pad, step::Roll, step::Concatenate, step::Take, step::Convert>;

// For std::visit: one lambda for each kind of step.
template <class... Cases>
struct Visitor : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Visitor(Cases...) -> Visitor<Cases...>;

// The indices that a Slice takes of an axis: `count` of them from `first`, its stride apart.
struct SliceRange {
  int64_t first;
  int64_t count;
};
SliceRange range_of(const step::Slice& slice, int64_t axis_size);

using NodeIds = SmallVector<int, 2>;

// A step, the numbers of the earlier nodes that it reads, and a description of its result.
struct Node {
  Node(NodeIds&& ids, DType type, Extents&& sizes)
      : operands(std::move(ids)), dtype(type), shape(std::move(sizes)) {}

  Step step;
  NodeIds operands;
  DType dtype;
  Extents shape;
  size_t assumption_count = 0;  // How many of the chain's assumptions were made before it.
};

class Value;
using Values = std::span<const Value>;

// Nodes in the order in which they were added, so each comes after its operands.
class Chain {
 public:
  // With Symbolic, the size of every axis is an expression, for a host library to evaluate.
  // With Sparse, a value may have more elements than a number can count.
  enum class Sizing { Concrete, Symbolic, Sparse };

  explicit Chain(Sizing sizing = Sizing::Concrete);

  // For a concrete chain. Keeps the memory of the nodes.
  void clear();
  void reserve(int nodes) { nodes_.reserve(nodes); }
  Value add_input(DType dtype, const Extents& shape);
  template <class AnyStep>
  Value add(AnyStep step, NodeIds operands, DType dtype, Extents&& shape);
  // Adds the steps of another chain, which must be concrete, and returns its result.
  Value append(const Chain& other, Values inputs);

  const std::vector<Node>& nodes() const { return nodes_; }
  int input_count() const { return input_count_; }
  Symbols* symbols() const { return symbols_.get(); }
  bool is_sparse() const { return is_sparse_; }

  // The nodes that are the chain's outcome. Nodes that they do not depend on are never run.
  const NodeIds& results() const { return results_; }
  int result() const { return results_[0]; }
  void set_results(Values values);
  void set_result(Value value);

  enum class Operands { All, NoIndices };
  // For each node up to the last of `ends`, how often it is one of them or an operand on the way.
  SmallVector<int> use_counts(const NodeIds& ends, Operands followed = Operands::All) const;
  SmallVector<int> use_counts() const { return use_counts(results_); }
  // The earliest node from which only reshapes lead to this one.
  int before_last_reshapes(int id) const;

  // Roughly the bytes that the chain keeps.
  int64_t footprint() const;

 private:
  Node& add_node(NodeIds&& operands, DType dtype, Extents&& shape);

  std::vector<Node> nodes_;
  std::shared_ptr<Symbols> symbols_;
  int input_count_ = 0;
  NodeIds results_;
  bool is_sparse_;
};

// The result of one node of a chain. Each method adds a step, unless that would change nothing.
class Value {
 public:
  Value(Chain& chain, int id) : chain_(&chain), id_(id) {}

  Chain& chain() const { return *chain_; }
  int id() const { return id_; }
  DType dtype() const { return node().dtype; }
  int rank() const { return node().shape.size(); }
  // The sizes as they are in this call. The reference lasts until the next step is added.
  const Extents& extents() const { return node().shape; }
  Size size(int axis) const;
  Shape shape() const;

  Value reshape(const Shape& new_shape) const;
  Value permute(const Axes& axes) const;
  // Splits the axes into `split`, permutes those, and merges them into `merged`.
  Value regroup(const Shape& split, const Axes& order, const Shape& merged) const {
    return reshape(split).permute(order).reshape(merged);
  }
  Value slice(int axis, std::optional<Size> start, std::optional<Size> stop,
              int64_t stride = 1) const;
  Value broadcast(const Shape& new_shape) const;
  Value window(int axis, Size window_size, Size stride) const;
  // Refuses a value that the dtype cannot hold.
  Value pad(const MarginList& margins, PadMode mode = PadMode::Constant,
            const Scalar& value = {}) const;
  Value roll(int axis, Size shift) const;
  // Checks the caller's Convert against this value.
  Value convert(const Convert& request) const;

 private:
  const Node& node() const { return chain_->nodes()[id_]; }
  bool has_shape(const Shape& other) const;
  template <class AnyStep>
  Value then(AnyStep&& step, Extents&& result_shape) const {
    return chain_->add(std::forward<AnyStep>(step), {id_}, dtype(), std::move(result_shape));
  }

  Chain* chain_;
  int id_;
};

template <class AnyStep>
Value Chain::add(AnyStep step, NodeIds operands, DType dtype, Extents&& shape) {
  add_node(std::move(operands), dtype, std::move(shape)).step = std::move(step);
  return {*this, static_cast<int>(nodes_.size()) - 1};
}

// The parts have one dtype, and differ in size only on `axis`.
Value concatenate(Values parts, int axis);

}  // namespace restride
