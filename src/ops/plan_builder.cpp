#include "ops/plan_builder.hpp"

#include <algorithm>

#include "plan/simplify.hpp"

namespace restride {
namespace {

bool is_empty(std::span<const Factor> factors) {
  return std::any_of(factors.begin(), factors.end(), [](const Factor& f) { return f.size == 0; });
}

int64_t offset_of(const Dims& index, const Dims& strides) {
  int64_t offset = 0;
  for (int axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

TensorSpec fresh_output(const TensorSpec& x, const Dims& shape, const PlanOptions& options) {
  return {options.convert ? options.convert->dtype : x.dtype(), shape, x.device()};
}

}  // namespace

PlanBuilder::PlanBuilder(std::string_view op, const TensorSpec& x, const Dims& output_shape,
                         const PlanOptions& options)
    : convert_(options.convert ? check_convert(*options.convert, x) : CheckedConvert{}),
      state_(std::make_shared<Plan::State>(op, x, fresh_output(x, output_shape, options), options)),
      forced_kernel_(options.kernel) {}

void PlanBuilder::copy(std::span<const Factor> factors, const Dims& from_origin,
                       const Dims& to_origin) {
  if (is_empty(factors)) return;
  const Dims& src_strides = state_->input.byte_strides();
  const Dims& dst_strides = output().byte_strides();
  CopyPlan plan;
  plan.element_bytes = state_->input.dtype().size;
  plan.src_offset = offset_of(from_origin, src_strides);
  plan.dst_offset = offset_of(to_origin, dst_strides);
  plan.conversion = convert_.conversion;
  if (plan.conversion && convert_.scale_axis >= 0 && !from_origin.empty()) {
    plan.conversion->first_index = from_origin[convert_.scale_axis];
  }
  plan.loops.reserve(factors.size());
  for (const Factor& f : factors) {
    if (f.size == 1) continue;  // Its strides are unused, and could overflow.
    plan.loops.push_back({f.size, f.from_step * src_strides[f.from_axis],
                          f.to_step * dst_strides[f.to_axis],
                          f.from_axis == convert_.scale_axis ? f.from_step : 0});
  }
  add(std::move(plan));
}

void PlanBuilder::fill(std::span<const Factor> factors, const Dims& to_origin,
                       std::vector<std::byte> value) {
  if (is_empty(factors)) return;
  const Dims& dst_strides = output().byte_strides();
  CopyPlan plan;
  plan.element_bytes = output().dtype().size;
  plan.dst_offset = offset_of(to_origin, dst_strides);
  plan.fill = std::move(value);
  for (const Factor& f : factors) {
    if (f.size > 1) plan.loops.push_back({f.size, 0, f.to_step * dst_strides[f.to_axis], 0});
  }
  add(std::move(plan));
}

void PlanBuilder::add(CopyPlan plan) {
  simplify(plan);
  state_->copies.push_back({std::move(plan), {}});
}

Plan PlanBuilder::finish() { return finish_plan(std::move(state_), forced_kernel_); }

Plan plan_map(std::string_view op, const TensorSpec& x, const AxisMap& map,
              const PlanOptions& options) {
  PlanBuilder builder(op, x, map.to_shape, options);
  builder.copy(map.factors);
  return builder.finish();
}

}  // namespace restride
