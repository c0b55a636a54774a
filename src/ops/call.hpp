// Calling an op is plan, allocate, run.
#pragma once

#include "restride/plan.hpp"

namespace restride {

// The part of the options that an op's plan needs. Refuses `copy = false`.
PlanOptions planning(const Options& options);

// Runs the plan into options.out or fresh memory, and returns that.
Tensor execute(const Plan& plan, const Tensor& x, const Options& options);

}  // namespace restride
