// How a copy is cut and staged, chosen from its plan and the sizes of the caches.
#pragma once

#include "backends/cpu/tile_program.hpp"
#include "backends/cpu/tiling.hpp"

namespace restride::cpu {

struct Strategy {
  Box whole;
  BoxLimits block;
  BoxLimits tile;
  Side block_order;
  Side tile_order;
  TileSettings settings;
  bool fetches;  // Whether the next block's source is asked for while tiles drain.
};

// Whether a kernel should simply run on the whole copy.
bool is_one_tile(const CopyPlan& plan);

// The result refers to the plan.
Strategy choose_strategy(const CopyPlan& plan);

}  // namespace restride::cpu
