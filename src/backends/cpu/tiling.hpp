// Cuts a group of boxes into tiles and blocks, and gives each shape of tile its routes.
#pragma once

#include "backends/cpu/schedule.hpp"

namespace restride::cpu {

// Completes the schedule's last tiling from its settings, unless a forced kernel refuses the group.
// No block is to have much more than `max_block_bytes`.
bool cut_into_tiles(const Group& group, int64_t max_block_bytes, Schedule& schedule);

}  // namespace restride::cpu
