// What a Plan holds.
#pragma once

#include <optional>
#include <vector>

#include "restride/plan.hpp"
#include "runtime/registry.hpp"

namespace restride {

template <class AnyPlan, class Function>
struct Step {
  AnyPlan plan;
  Choice<Function> choice;
};

using CopyStep = Step<CopyPlan, CopyFunction>;
using IndexStep = Step<IndexPlan, IndexFunction>;

struct Plan::State {
  // The output is options.out, if that suits `fresh_output`.
  State(std::string_view op_name, const TensorSpec& x, const TensorSpec& fresh_output,
        const PlanOptions& options);

  // Roughly the bytes that a plan keeps, for those who keep many. It errs on the high side.
  static int64_t footprint(const Plan& plan);

  std::string_view op;
  TensorSpec input;
  TensorSpec output;
  Dims dense_shape;
  bool forced;
  std::vector<CopyStep> copies;
  std::unique_ptr<IndexStep> indexing;
};

// Chooses each step's kernel. Kernels may refer to their plans, so the steps must be complete.
Plan finish_plan(std::shared_ptr<Plan::State> state, std::string_view forced_kernel);

}  // namespace restride
