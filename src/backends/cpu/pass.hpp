#pragma once

#include "runtime/prepared_pass.hpp"

namespace restride::cpu {

// Runs all the boxes as one job. Null, and the pass is left, if no memory could hold its tensors.
std::unique_ptr<PreparedPass> prepare_together(Pass& pass);

}  // namespace restride::cpu
