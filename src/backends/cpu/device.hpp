#pragma once

#include "restride/device.hpp"
#include "runtime/registry.hpp"

namespace restride::cpu {

const Device& device();

// The first tile kernel that accepts the plan, or an empty choice. This is quicker than asking each
// row of the table, because the copy is cut into tiles only once.
Choice<CopyFunction> choose_kernel(const CopyPlan& plan);

}  // namespace restride::cpu
