// The op that picks by indices, which are data of the run and no part of the plan.
#include <cmath>

#include "geometry/shape.hpp"
#include "ops/adapt.hpp"
#include "ops/call.hpp"
#include "ops/fuse.hpp"
#include "restride/device.hpp"
#include "restride/ops.hpp"
#include "steps/scalar.hpp"

namespace restride {
namespace {

void check_index_type(DType dtype) {
  const DType native = in_native_order(dtype).value_or(dtype);
  if (!is_integer(native) || native == bool8) fail("the indices must be integers, not {}", dtype);
}

std::vector<int64_t> numbers_of(const Tensor& indices) {
  const Tensor wide = copy(indices.to(host()), {.convert = Convert{int64}});
  return {wide.data<int64_t>(), wide.data<int64_t>() + wide.spec().element_count()};
}

Value take_steps(Values inputs, const TensorArgument& indices, int64_t axis,
                 const std::optional<Scalar>& fill) {
  const Value x = inputs[0];
  step::Take step{normalize_axis(axis, x.rank()), {}, {}, {}};
  if (fill) {
    step.element = encode_scalar(*fill, x.dtype());
    step.fill = without_bytes(*fill);
  }
  NodeIds operands{x.id()};
  Shape index_shape;
  if (indices.input >= 0) {
    const Value given = inputs[indices.input];
    check_index_type(given.dtype());
    index_shape = given.shape();
    operands.push_back(given.reshape({product(index_shape)}).id());
  } else if (indices.constant != nullptr) {
    check_index_type(indices.constant->dtype());
    index_shape = indices.constant->shape();
    step.indices = numbers_of(*indices.constant);
  } else if (indices.number == std::trunc(indices.number) && std::abs(indices.number) < 0x1p63) {
    step.indices = {static_cast<int64_t>(indices.number)};
  } else {
    fail("the indices must be integers, not {}", indices.number);
  }
  Extents taken = x.extents();
  taken[step.axis] = product(index_shape).value();
  if (!fill && x.extents()[step.axis] == 0 && taken[step.axis] > 0) {
    fail("axis {} is empty, so every index is out of range", step.axis);
  }
  Shape shape = x.shape();
  shape.erase(step.axis);
  for (int i = 0; i < index_shape.size(); ++i) shape.insert(step.axis + i, index_shape[i]);
  return x.chain().add(std::move(step), operands, x.dtype(), std::move(taken)).reshape(shape);
}

constexpr Op kTake{
    .name = "take",
    .summary = "Pick along an axis by indices",
    .slots = {{{"indices", Type::Tensor, "Integers, whose axes stand in place of the axis"},
               {"axis", Type::Integer, "The axis to pick along", "0"},
               {"fill", Type::Element, "What an index out of range gives; an error if left out",
                ""}}},
    .call = " on axis {1}",
    .steps = steps_of<take_steps>};

std::array<Argument, 3> arguments_of(TensorArgument indices, int64_t axis,
                                     const std::optional<Scalar>& fill) {
  return {indices, to_argument(axis), fill ? to_argument(*fill) : Argument()};
}

constexpr const Op* kTakeOps[] = {&kTake};

}  // namespace

Ops take_ops() { return kTakeOps; }

Tensor take(const Tensor& x, const Tensor& indices, int64_t axis, const std::optional<Scalar>& fill,
            const Options& options) {
  if (is_stand_in(x) && !is_stand_in(indices)) {
    return call_op(kTake, x, arguments_of({.constant = &indices}, axis, fill), options);
  }
  const Tensor inputs[] = {x, indices};
  return call_op(kTake, {inputs, false}, arguments_of({.input = 1}, axis, fill), options);
}

Tensor take(const Tensor& x, const std::vector<int64_t>& indices, int64_t axis,
            const std::optional<Scalar>& fill, const Options& options) {
  return take(x, Tensor::borrow(indices, {indices.size()}), axis, fill, options);
}

Plan plan::take(const TensorSpec& x, const TensorSpec& indices, int64_t axis,
                const std::optional<Scalar>& fill, const PlanOptions& options) {
  const TensorSpec inputs[] = {x, indices};
  return plan_op(kTake, {inputs, false}, arguments_of({.input = 1}, axis, fill), options);
}

}  // namespace restride
