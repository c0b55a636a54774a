#include "transform.hpp"

namespace restride::cli {

std::string_view TensorChoice::first_flag() const {
  if (!globs.empty()) return "--tensor";
  if (!excepted.empty()) return "--except";
  if (!ranks.empty()) return "--rank";
  return only_floats ? "--floats" : "";
}

bool Transform::goes_by_name() const {
  const Op& op = operation.op();
  return &op == &kRename || op.takes == Takes::List || op.list_steps != nullptr;
}

std::string_view Transform::checkpoint_flag() const {
  const Op& op = operation.op();
  if (&op == &kRename || &op == &kDrop) return op.name;
  if (operation.needs_own_scales()) return "dequantize without --scale";
  if (!from.empty()) return "--from";
  if (!weight_block.empty() && !converts_by_itself(op)) return "--block";
  return is_optional ? "--optional" : choice.first_flag();
}

bool Transform::converts(DType dtype) const {
  if (!convert) return converts_by_itself(operation.op());
  return convert->dtype != dtype || !convert->double_scale.empty() || !convert->double_bias.empty();
}

std::vector<Value> Transform::add_steps(Inputs<Value> inputs, bool may_convert) const {
  std::vector<Value> xs(inputs.items.begin(), inputs.items.end());
  if (!flipped_axes.empty()) {
    for (Value& x : xs) x = add_call(find_op("flip"), x, with(Dims(flipped_axes)), std::nullopt);
  }
  for (const FileArray& operand : operation.operands()) {
    xs.push_back(xs[0].chain().add_input(operand.tensor.spec.dtype(), operand.tensor.spec.shape()));
  }
  Chain& chain = xs[0].chain();
  std::vector<Value> results = operation.add_all_steps(
      {xs, inputs.is_list}, may_convert && converts(xs[0].dtype()) ? convert : std::nullopt);
  chain.set_results(results);
  if (!operation.word_of("indices").empty()) io::table_of(chain);  // It checks them.
  return results;
}

std::string Transform::with_origin(const std::string& message) const {
  return origin.empty() ? message : origin + ": " + message;
}

}  // namespace restride::cli
