#include "plan/pass.hpp"

#include <utility>

namespace restride {

void Constants::add(double scale, double bias) {
  for (const int which : {0, 1}) {
    doubles[which].push_back(which == 0 ? scale : bias);
    floats[which].push_back(static_cast<float>(doubles[which].back()));
  }
}

std::pair<int64_t, int64_t> scales_used(const CopyPlan& plan) {
  int64_t begin = plan.conversion.value().first_index;
  int64_t end = begin + 1;
  for (const Loop& loop : plan.loops) {
    (loop.scale_stride < 0 ? begin : end) += (loop.extent - 1) * loop.scale_stride;
  }
  return {begin, end};
}

bool suits_a_kernel_table(const BoxCopy& box) {
  const std::optional<Conversion>& conversion = box.plan.conversion;
  if (box.lookup || box.has_tensor_operands()) return false;
  return !conversion || goes_through_float32(conversion->from, conversion->to, box.scaling.formula);
}

CopyPlan for_a_kernel_table(const BoxCopy& box) {
  CopyPlan plan = box.plan;
  if (box.scaling.formula == Formula::Cast) return plan;
  const auto [begin, end] = scales_used(plan);
  const auto& [scales, biases] = box.scaling.constants->floats;
  Conversion& conversion = plan.conversion.value();
  conversion.scale.assign(scales.begin() + begin, scales.begin() + end);
  conversion.bias.assign(biases.begin() + begin, biases.begin() + end);
  conversion.first_index -= begin;
  return plan;
}

BoxCopy from_a_kernel_table(const CopyPlan& plan) {
  BoxCopy box{plan, plan.fill.empty() ? 0 : -1};
  if (!box.plan.conversion || box.plan.conversion->scale.empty()) return box;
  const std::vector<float> scales = std::exchange(box.plan.conversion->scale, {});
  const std::vector<float> biases = std::exchange(box.plan.conversion->bias, {});
  const auto constants = std::make_shared<Constants>();
  for (size_t i = 0; i < scales.size(); ++i) constants->add(scales[i], biases[i]);
  box.scaling = {.formula = Formula::Multiply, .constants = constants};
  return box;
}

}  // namespace restride
