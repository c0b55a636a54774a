// The one driver of every CPU copy. It cuts the copy into blocks, shares them among threads, and
// runs each block's tiles while it fetches the next block's source.
#pragma once

#include "backends/cpu/kernels/kernels.hpp"
#include "restride/device.hpp"

namespace restride::cpu {

// Empty if the kernel does not accept the plan's main tile. Edge tiles take any kernel.
CopyFunction prepare_tiled_copy(const CopyPlan& plan, Matcher match, Gait gait);

}  // namespace restride::cpu
