// Composes a chain's steps into as few passes over memory as it can.
#pragma once

#include <span>
#include <vector>

#include "plan/pass.hpp"
#include "restride/tensor.hpp"
#include "steps/chain.hpp"

namespace restride {

inline constexpr int kMaxInputs = 65536;
inline constexpr size_t kMaxBoxesPerInput = 8192;

// What happens when steps leave more boxes than the limit. Between files, each of a box's runs is
// a read of its own, so a pass is also added where a reshape would leave many short ones.
enum class PastLimit { Refuse, AddPass, AddPassBetweenFiles };

// The nodes that take indices on the way to `results`. Their entries follow each other in the
// table, in this order.
std::vector<int> find_takes(const Chain& chain, const NodeIds& results);

// Each output has the shape of its result, which is cast if their dtypes differ.
Passes plan_passes(const Chain& chain, const NodeIds& results, std::span<const TensorSpec> inputs,
                   std::span<const TensorSpec> outputs, PastLimit past_limit);

}  // namespace restride
