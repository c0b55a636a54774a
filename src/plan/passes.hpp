// Composes a chain's steps into as few passes over memory as it can.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "restride/copy_plan.hpp"
#include "restride/tensor.hpp"
#include "steps/chain.hpp"

namespace restride {

inline constexpr int kMaxInputs = 65536;
inline constexpr size_t kMaxBoxesPerInput = 8192;

// One box of a pass.
struct BoxCopy {
  CopyPlan plan;
  // What it reads: the plan's inputs are numbered first, then the temporaries of the earlier passes
  // in their order. A fill reads neither, and has -1.
  int source;
};

// Copies that together write every element of one tensor, each once: the plan's output in the last
// pass, and a contiguous temporary in any other.
struct Pass {
  std::vector<BoxCopy> copies;
  int64_t temporary_bytes = 0;
  std::string_view reason = {};  // Why it cannot be joined with what follows.
  size_t last_reader = 0;        // The last pass that reads the temporary.
};

// What happens when steps leave more boxes than the limit.
enum class PastLimit { Refuse, AddPass };

// `output` has the shape and the dtype of the chain's result.
std::vector<Pass> plan_passes(const Chain& chain, std::span<const TensorSpec> inputs,
                              const TensorSpec& output, PastLimit past_limit);

}  // namespace restride
