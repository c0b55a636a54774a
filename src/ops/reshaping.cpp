// The ops that split, permute, repeat and merge axes as the caller says, and plain copies.
#include "geometry/shape.hpp"
#include "ops/adapt.hpp"
#include "ops/call.hpp"
#include "restride/device.hpp"
#include "restride/ops.hpp"
#include "runtime/tensor.hpp"

namespace restride {
namespace {

Value copy_steps(Value x) { return x; }

Value rearrange_steps(Value x, std::string_view pattern, const NamedSizes& sizes) {
  const BoundPattern bound = bind_pattern(x.shape(), pattern, sizes, NewAxes::Refused);
  return x.regroup(bound.split, bound.order, bound.merged);
}

Value repeat_steps(Value x, std::string_view pattern, const NamedSizes& sizes) {
  const BoundPattern bound = bind_pattern(x.shape(), pattern, sizes, NewAxes::Allowed);
  return x.reshape(bound.split)
      .permute(bound.order)
      .broadcast(bound.repeated)
      .reshape(bound.merged);
}

Value reshape_steps(Value x, Shape shape) {
  const Dims resolved = resolve_shape(x.extents(), values_of(shape));
  if (x.chain().is_sparse()) return x.reshape(resolved);
  element_count(resolved);
  if (x.chain().symbols() == nullptr) return x.reshape(resolved);
  for (Size& size : shape) {
    if (size != -1) continue;
    size = 1;
    size = product(x.shape()) / product(shape);
  }
  return x.reshape(shape);
}

Value flatten_steps(Value x, int64_t start, int64_t end) {
  const Shape sizes = x.rank() == 0 ? Shape{1} : x.shape();
  const int first = normalize_axis(start, sizes.size());
  const int last = normalize_axis(end, sizes.size());
  if (first > last) fail("the start, axis {}, comes after the end, axis {}", first, last);
  Shape merged;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if (axis <= first || axis > last) merged.push_back(1);
    merged.back() = merged.back() * sizes[axis];
  }
  return x.reshape(merged);
}

constexpr std::array<Parameter, kMaxParameters> kPatternParameters{{
    {"pattern", Type::Pattern, "Such as 'b c (h p) (w q) -> b (h w) (p q c)'"},
    {"sizes", Type::AxisSizes, "The sizes of axes that the shape does not give", ""},
}};

constexpr Op kCopy{.name = "copy",
                   .summary = "Copy the same elements",
                   .slots = {},
                   .call = "",
                   .steps = steps_of<copy_steps>};

constexpr Op kRearrange{.name = "rearrange",
                        .summary = "Split, permute and merge axes by a pattern",
                        .slots = kPatternParameters,
                        .call = " by {0}{1}",
                        .takes = Takes::OneOrList,
                        .promise = Promise::ContiguousViewOrCopy,
                        .steps = steps_of<rearrange_steps>};

constexpr Op kRepeat{.name = "repeat",
                     .summary = "Rearrange by a pattern whose right side has new axes",
                     .slots = kPatternParameters,
                     .call = " by {0}{1}",
                     .takes = Takes::OneOrList,
                     .steps = steps_of<repeat_steps>};

constexpr Op kReshape{.name = "reshape",
                      .summary = "Give the elements a new shape",
                      .slots = {{{"shape", Type::Integers, "The new sizes; one may be -1"}}},
                      .call = " to {0}",
                      .promise = Promise::ViewOrCopy,
                      .steps = steps_of<reshape_steps>};

constexpr Op kFlatten{.name = "flatten",
                      .summary = "Merge neighbouring axes into one",
                      .slots = {{{"start", Type::Integer, "The first axis to merge", "0"},
                                 {"end", Type::Integer, "The last axis to merge", "-1"}}},
                      .call = ", axes {0} to {1}",
                      .promise = Promise::ViewOrCopy,
                      .steps = steps_of<flatten_steps>};

constexpr const Op* kReshapingOps[] = {&kCopy, &kRearrange, &kRepeat, &kReshape, &kFlatten};

}  // namespace

Ops reshaping_ops() { return kReshapingOps; }

Tensor copy(const Tensor& x, const Options& options) { return call_op(kCopy, x, {}, options); }
Plan plan::copy(const TensorSpec& x, const PlanOptions& options) {
  return plan_op(kCopy, x, {}, options);
}

Tensor rearrange(const Tensor& x, std::string_view pattern, const Sizes& sizes,
                 const Options& options) {
  return call_op(kRearrange, x, with(pattern, sizes), options);
}
Tensor rearrange(const std::vector<Tensor>& xs, std::string_view pattern, const Sizes& sizes,
                 const Options& options) {
  return call_op(kRearrange, xs, with(pattern, sizes), options);
}
Plan plan::rearrange(const TensorSpec& x, std::string_view pattern, const Sizes& sizes,
                     const PlanOptions& options) {
  return plan_op(kRearrange, x, with(pattern, sizes), options);
}
Plan plan::rearrange(const std::vector<TensorSpec>& xs, std::string_view pattern,
                     const Sizes& sizes, const PlanOptions& options) {
  return plan_op(kRearrange, xs, with(pattern, sizes), options);
}

Tensor repeat(const Tensor& x, std::string_view pattern, const Sizes& sizes,
              const Options& options) {
  return call_op(kRepeat, x, with(pattern, sizes), options);
}
Tensor repeat(const std::vector<Tensor>& xs, std::string_view pattern, const Sizes& sizes,
              const Options& options) {
  return call_op(kRepeat, xs, with(pattern, sizes), options);
}
Plan plan::repeat(const TensorSpec& x, std::string_view pattern, const Sizes& sizes,
                  const PlanOptions& options) {
  return plan_op(kRepeat, x, with(pattern, sizes), options);
}
Plan plan::repeat(const std::vector<TensorSpec>& xs, std::string_view pattern, const Sizes& sizes,
                  const PlanOptions& options) {
  return plan_op(kRepeat, xs, with(pattern, sizes), options);
}

Tensor reshape(const Tensor& x, const Dims& shape, const Options& options) {
  return call_op(kReshape, x, with(shape), options);
}
Plan plan::reshape(const TensorSpec& x, const Dims& shape, const PlanOptions& options) {
  return plan_op(kReshape, x, with(shape), options);
}

Tensor flatten(const Tensor& x, int64_t start, int64_t end, const Options& options) {
  return call_op(kFlatten, x, with(start, end), options);
}
Plan plan::flatten(const TensorSpec& x, int64_t start, int64_t end, const PlanOptions& options) {
  return plan_op(kFlatten, x, with(start, end), options);
}

Tensor Tensor::to(const Device& target, void* stream) const {
  if (&target == &device()) return *this;
  if (&target != &host() && &device() != &host()) return to(host(), stream).to(target, stream);
  const Tensor packed = spec_.is_contiguous() ? *this : copy(*this, {.stream = stream});
  Tensor result = allocate_tensor(TensorSpec(dtype(), shape(), target), stream);
  if (spec_.byte_count() == 0) return result;
  if (&target == &host()) {
    device().download(packed.address(), result.address().pointer(), spec_.byte_count(), stream);
  } else {
    target.upload(packed.address().pointer(), result.address(), spec_.byte_count(), stream);
  }
  return result;
}

}  // namespace restride
