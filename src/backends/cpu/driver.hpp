// The one driver of every CPU copy. It cuts the copy into blocks and shares them among threads.
// For each tile of a block it calls a kernel, and then converts or streams the tile if need be.
#pragma once

#include <span>

#include "backends/cpu/kernels/kernels.hpp"
#include "restride/device.hpp"

namespace restride::cpu {

struct TiledChoice {
  const TileKernel* kernel = nullptr;
  CopyFunction function;
};

// Prepares the copy with the first of these kernels that accepts its main tile, or returns an
// empty choice. The tiles at the edges, which have other shapes, may get any kernel.
TiledChoice prepare_tiled_copy(const CopyPlan& plan, std::span<const TileKernel> kernels);

}  // namespace restride::cpu
