// The stages that a tile goes through. Most tiles need only one:
//
//   pack --> convert --> move --> convert --> move --> stream
//
// Each hands the tile to the next in the L1 cache. A conversion stands on the side of the move that
// leaves that the narrower elements, and replaces a move that would only copy rows.
#pragma once

#include "backends/cpu/settings.hpp"
#include "backends/cpu/stage.hpp"
#include "backends/cpu/tuning.hpp"
#include "plan/pass.hpp"

namespace restride::cpu {

struct Tile {
  // Null for a tile that is only moved, whose elements are then bytes.
  const BoxCopy* converted;
  Loops loops;
  int64_t pitch;  // That of the table, if a loop uses it.
  Place from;
  Place to;
};

// Returns the kernel that does the main work. If that cannot be the forced one, it adds no stage
// and returns nothing. The tile is used up.
std::string_view add_route(Tile& tile, const Tuning& tuning, const Settings& settings,
                           Stages& stages);

}  // namespace restride::cpu
