// Making and running plans, which every copying op is built on.
#pragma once

#include <mutex>
#include <string>

#include "arguments.hpp"
#include "restride/plan.hpp"
#include "status.hpp"
#include "tensors.hpp"

struct restride_plan {
  restride::Plan plan;
  DLTensor like;  // The input's device and dtype, as DLPack names them.
  mutable std::once_flag explained = {};
  mutable std::string explanation = {};
};

namespace restride::c {

PlanOptions plan_options(const DLTensor* out, const restride_options* options);

// `make(spec, options)` reads the op's own arguments and calls its twin in restride::plan.
template <class Make>
restride_status create(const DLTensor* x, const DLTensor* out, const restride_options* options,
                       restride_plan** plan, const Make& make) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    const Plan made = make(to_spec(x, "x"), plan_options(out, options));
    *plan = new restride_plan{made, {nullptr, x->device, 0, x->dtype, nullptr, nullptr, 0}};
  });
}

// Runs and destroys the plan that `planned` is the status of.
restride_status run_once(restride_status planned, restride_plan* plan, const DLTensor* x,
                         const DLTensor* out, const restride_options* options,
                         restride_shape* dense_shape = nullptr);

}  // namespace restride::c
