#pragma once

#include "backends/cpu/kernels/kernels.hpp"
#include "restride/device.hpp"
#include "runtime/registry.hpp"

namespace restride::cpu {

const Device& device();

// The kernels that move tiles, in the order of the device's table, and each one's row there.
std::span<const TileKernel> tile_kernels();
const Kernel& table_row(const TileKernel& kernel);

// The first tile kernel that accepts the plan, or an empty choice. This is quicker than asking each
// row of the table, because the copy is cut into tiles only once.
Choice<CopyFunction> choose_kernel(const CopyPlan& plan);

}  // namespace restride::cpu
