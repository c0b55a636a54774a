#pragma once

#include "backends/cpu/kernels/kernels.hpp"
#include "restride/device.hpp"
#include "runtime/registry.hpp"

namespace restride::cpu {

const Device& device();

// The kernels that move tiles, in the order of the device's table.
std::span<const TileKernel> tile_kernels();

}  // namespace restride::cpu
