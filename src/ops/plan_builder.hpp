// Turns an op's geometry into a Plan.
#pragma once

#include <span>

#include "geometry/axis_map.hpp"
#include "plan/conversion.hpp"
#include "runtime/plan_state.hpp"

namespace restride {

class PlanBuilder {
 public:
  PlanBuilder(std::string_view op, const TensorSpec& x, const Dims& output_shape,
              const PlanOptions& options);

  const TensorSpec& output() const { return state_->output; }

  // Each adds one box, unless it is empty. An origin is the box's first index; none means zeros.
  void copy(std::span<const Factor> factors, const Dims& from_origin = {},
            const Dims& to_origin = {});
  void fill(std::span<const Factor> factors, const Dims& to_origin, std::vector<std::byte> value);

  Plan finish();

 private:
  void add(CopyPlan plan);

  CheckedConvert convert_;
  std::shared_ptr<Plan::State> state_;
  std::string_view forced_kernel_;
};

// The plan of an op that is one copy.
Plan plan_map(std::string_view op, const TensorSpec& x, const AxisMap& map,
              const PlanOptions& options);

}  // namespace restride
