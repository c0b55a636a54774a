// One large tensor can take minutes. To show progress, its plan runs in pieces.
#pragma once

#include "progress.hpp"
#include "restride/plan.hpp"

namespace restride::cli {

// Makes the large host plans of this process run in pieces from now on. They must then be run by
// run_with_progress, or with no stream.
void cut_large_plans();

// Advances the progress by the size of `out`.
void run_with_progress(const Plan& plan, const Tensor& x, const Tensor& out, Progress& progress);

}  // namespace restride::cli
