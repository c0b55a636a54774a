// How a copy is cut and staged, chosen from its plan and the sizes of the caches.
#pragma once

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/tiling.hpp"

namespace restride::cpu {

struct Strategy {
  // Without a conversion its elements are bytes, so that a long run can be cut like any loop.
  Box whole;
  int64_t src_bytes = 1;  // Of an element.
  int64_t dst_bytes = 1;
  const Conversion* conversion = nullptr;
  bool streams = false;  // Whether long destination runs are written past the cache.
  BoxLimits block{};
  BoxLimits tile{};
};

// Whether a kernel should simply run on the whole copy.
bool is_one_tile(const CopyPlan& plan);

// The result refers to the plan.
Strategy choose_strategy(const CopyPlan& plan, Gait gait);

}  // namespace restride::cpu
