// The CPU's copy kernels. Each looks at one tile, and returns a Mover if it is of its kind.
#pragma once

#include "backends/cpu/nest.hpp"

namespace restride::cpu {

using Matcher = Mover (*)(Nest nest);

// How a kernel goes through a tile's memory: along a few runs, or hopping among many.
enum class Gait { InOrder, Hopping };

// The longest element that short_runs takes. Anything longer is a long run.
inline constexpr int64_t kShortRunBytes = 32;

Mover match_tiny(Nest nest);
Mover match_fill(Nest nest);
Mover match_runs(Nest nest);
Mover match_interleave(Nest nest);
Mover match_deinterleave(Nest nest);
Mover match_transpose(Nest nest);
Mover match_shuffle(Nest nest);
Mover match_gather(Nest nest);
Mover match_short_runs(Nest nest);

// The first kernel in the device's table that accepts the nest. There always is one.
Mover best_mover(Nest nest);

// Whether the nest's elements are of a size that vectors have lanes for.
inline bool has_vector_elements(const Nest& nest) {
  const int64_t bytes = nest.element_bytes;
  return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

}  // namespace restride::cpu
