// The gradient of a chain, where that is itself only a move.
#pragma once

#include <optional>
#include <vector>

#include "steps/chain.hpp"

namespace restride {

// For each input, the chain from the result's gradient to that input's, or none if the result does
// not depend on it.
using Gradients = std::vector<std::optional<Chain>>;

// Returns nothing if an element is read twice, so that its gradient is a sum, or if a conversion
// has no way back. `wanted` says for which inputs it matters. The chain must be concrete.
std::optional<Gradients> find_gradients(const Chain& chain, const std::vector<bool>& wanted);

}  // namespace restride
