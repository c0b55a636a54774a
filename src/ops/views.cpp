// The ops that change only a tensor's shape, strides and offset.
#include "restride/views.hpp"

#include "geometry/shape.hpp"
#include "ops/adapt.hpp"
#include "ops/call.hpp"

namespace restride {
namespace {

Value expand_dims_steps(Value x, const Dims& axes) {
  const int rank = x.rank() + axes.size();
  if (rank > kMaxRank) fail("rank {} exceeds the limit of 32 axes", rank);
  const AxisSet added = normalize_axes(axes, rank);
  Shape shape;
  for (int axis = 0, old = 0; axis < rank; ++axis) shape.push_back(added[axis] ? 1 : x.size(old++));
  return x.reshape(shape);
}

Value squeeze_steps(Value x, const std::optional<Dims>& axes) {
  const AxisSet named = axes ? normalize_axes(*axes, x.rank()) : AxisSet();
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size size = x.size(axis);
    if (named[axis] && size != 1) fail("axis {} has size {}, not 1", axis, size);
    if (axes ? !named[axis] : size != 1) shape.push_back(size);
  }
  return x.reshape(shape);
}

Value permute_steps(Value x, const Dims& axes) {
  if (axes.size() != x.rank()) fail("it needs {} axes, not {}", x.rank(), axes.size());
  normalize_axes(axes, x.rank());
  Axes order;
  for (const int64_t axis : axes) order.push_back(normalize_axis(axis, x.rank()));
  return x.permute(order);
}

Value flip_steps(Value x, const std::optional<Dims>& axes) {
  const AxisSet reversed = axes ? normalize_axes(*axes, x.rank()) : AxisSet().set();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (reversed[axis]) x = x.slice(axis, {}, {}, -1);
  }
  return x;
}

Value slice_steps(Value x, int64_t axis, std::optional<Size> start, std::optional<Size> stop,
                  int64_t step) {
  const int sliced = normalize_axis(axis, x.rank());
  if (step == 0) fail("the step is 0");
  return x.slice(sliced, start, stop, step);
}

Value broadcast_to_steps(Value x, const Shape& shape) {
  const int added = shape.size() - x.rank();
  if (added < 0) fail("the new shape needs rank {} or more, not {}", x.rank(), shape.size());
  element_count(values_of(shape));
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.extents()[axis];
    if (size == 1 || size == shape[added + axis].value()) continue;
    fail("axis {} has size {}, which is neither 1 nor {}", axis, size, shape[added + axis]);
  }
  Shape aligned(added, 1);
  aligned.append(x.shape());
  return x.reshape(aligned).broadcast(shape);
}

Value windows_steps(Value x, const Shape& sizes, const Shape& steps,
                    const std::optional<Dims>& named) {
  const int rank = x.rank();
  if (sizes.empty()) fail("there is no size");
  Dims axes = named.value_or(Dims());
  if (!named) {
    if (sizes.size() > rank) fail("there are {} sizes, but the rank is {}", sizes.size(), rank);
    for (int axis = rank - sizes.size(); axis < rank; ++axis) axes.push_back(axis);
  }
  normalize_axes(axes, rank);
  for (const Shape* numbers : {&sizes, &steps}) {
    if (numbers->size() == 1 || numbers->size() == axes.size()) continue;
    fail("there are {} {} for {} axes", numbers->size(), numbers == &sizes ? "sizes" : "steps",
         axes.size());
  }
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = normalize_axis(axes[i], rank);
    const Size size = sizes[i % sizes.size()];
    const Size step = steps[i % steps.size()];
    if (size < 0) fail("a window's size is negative, {}", size);
    if (step < 1) fail("a step must be 1 or more, not {}", step);
    if (x.size(axis) < size) {
      fail("a window of {} is longer than axis {} of size {}", size, axis, x.size(axis));
    }
    x = x.window(axis, size, step);
  }
  return x;
}

constexpr Op kExpandDims{.name = "expand_dims",
                         .summary = "Insert axes of size 1",
                         .slots = {{{"axes", Type::OneOrMore, "Their places in the result"}}},
                         .call = ", axes {0}",
                         .promise = Promise::View,
                         .steps = steps_of<expand_dims_steps>};

constexpr Op kSqueeze{.name = "squeeze",
                      .summary = "Remove axes of size 1",
                      .slots = {{{"axes", Type::OneOrMore, "Which ones; all if left out", ""}}},
                      .call = ", axes {0}",
                      .promise = Promise::View,
                      .steps = steps_of<squeeze_steps>};

constexpr Op kPermute{
    .name = "permute",
    .summary = "Reorder axes",
    .slots = {{{"axes", Type::Integers, "For each axis of the result, that of the input"}}},
    .call = ", axes {0}",
    .promise = Promise::View,
    .steps = steps_of<permute_steps>};

constexpr Op kFlip{.name = "flip",
                   .summary = "Reverse axes",
                   .slots = {{{"axes", Type::OneOrMore, "Which ones; all if left out", ""}}},
                   .call = ", axes {0}",
                   .promise = Promise::View,
                   .steps = steps_of<flip_steps>};

constexpr Op kSlice{.name = "slice",
                    .summary = "Take Python's start:stop:step on one axis",
                    .slots = {{{"axis", Type::Integer, "The axis"},
                               {"start", Type::Integer, "The first index", ""},
                               {"stop", Type::Integer, "The index past the last", ""},
                               {"step", Type::Integer, "The distance between indices", "1"}}},
                    .call = " on axis {0}",
                    .promise = Promise::View,
                    .steps = steps_of<slice_steps>};

constexpr Op kBroadcastTo{.name = "broadcast_to",
                          .summary = "Repeat axes of size 1, and add leading axes, as NumPy does",
                          .slots = {{{"shape", Type::Integers, "The new sizes"}}},
                          .call = " to {0}",
                          .promise = Promise::ReadOnlyView,
                          .steps = steps_of<broadcast_to_steps>};

constexpr Op kWindows{
    .name = "windows",
    .summary = "Cut sliding windows, which may overlap",
    .slots = {{{"size", Type::OneOrMore, "A window's size: one, or one for each axis"},
               {"step", Type::OneOrMore, "The distance between windows, likewise", "1"},
               {"axes", Type::OneOrMore, "The axes; if left out, the last ones", ""}}},
    .call = ", size {0}, step {1}, axes {2}",
    .promise = Promise::ReadOnlyView,
    .steps = steps_of<windows_steps>};

constexpr const Op* kViewOps[] = {&kExpandDims, &kSqueeze,     &kPermute, &kFlip,
                                  &kSlice,      &kBroadcastTo, &kWindows};

}  // namespace

Ops view_ops() { return kViewOps; }

Tensor expand_dims(const Tensor& x, const IntOrDims& axes) {
  return call_view_op(kExpandDims, x, with(axes));
}

Tensor squeeze(const Tensor& x) { return call_view_op(kSqueeze, x, with(std::nullopt)); }
Tensor squeeze(const Tensor& x, const IntOrDims& axes) {
  return call_view_op(kSqueeze, x, with(axes));
}

Tensor permute(const Tensor& x, const Dims& axes) { return call_view_op(kPermute, x, with(axes)); }

Tensor flip(const Tensor& x) { return call_view_op(kFlip, x, with(std::nullopt)); }
Tensor flip(const Tensor& x, const IntOrDims& axes) { return call_view_op(kFlip, x, with(axes)); }

Tensor slice(const Tensor& x, int64_t axis, std::optional<int64_t> start,
             std::optional<int64_t> stop, int64_t step) {
  return call_view_op(kSlice, x, with(axis, start, stop, step));
}

Tensor broadcast_to(const Tensor& x, const Dims& shape) {
  return call_view_op(kBroadcastTo, x, with(shape));
}

Tensor windows(const Tensor& x, const IntOrDims& size, const IntOrDims& step,
               const OptionalAxes& axes) {
  return call_view_op(kWindows, x, with(size, step, axes));
}

}  // namespace restride
