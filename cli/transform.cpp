#include "transform.hpp"

namespace restride::cli {

bool Transform::converts(DType dtype) const {
  return convert && (convert->dtype != dtype || !convert->double_scale.empty() ||
                     !convert->double_bias.empty());
}

Value Transform::add_steps(Inputs<Value> inputs, bool may_convert) const {
  std::vector<Value> xs(inputs.items.begin(), inputs.items.end());
  if (!flipped_axes.empty()) {
    for (Value& x : xs) x = add_call(find_op("flip"), x, with(flipped_axes), std::nullopt);
  }
  return operation.add_steps({xs, inputs.is_list},
                             may_convert && converts(xs[0].dtype()) ? convert : std::nullopt);
}

std::string Transform::with_origin(const std::string& message) const {
  return origin.empty() ? message : origin + ": " + message;
}

Value add_steps(const std::vector<Transform>& transforms, Inputs<Value> inputs) {
  Value x = inputs.items[0];
  for (const Transform& transform : transforms) {
    x = transform.in_step([&] { return transform.add_steps(inputs); });
    inputs = x;
  }
  return x;
}

std::vector<Pass> passes_of(Value result, std::span<const TensorSpec> inputs) {
  result.chain().set_result(result);
  return plan_passes(result.chain(), {result.id()}, inputs,
                     std::array{TensorSpec(result.dtype(), result.extents())}, PastLimit::AddPass);
}

}  // namespace restride::cli
