// The gradient of a chain, where that is itself only a move.
#pragma once

#include <optional>
#include <vector>

#include "steps/chain.hpp"

namespace restride {

// For each input, the chain from the result's gradient to that input's, or none if the result does
// not depend on it.
using Gradients = std::vector<std::optional<Chain>>;

// Returns nothing if the gradient of a `wanted` input may be a sum: after a broadcast, windows that
// overlap, a pad that repeats elements, or a value that is read twice. It also returns nothing
// after a conversion from or to anything but floats of 16 bits or more. The chain must be concrete.
std::optional<Gradients> find_gradients(const Chain& chain, const std::vector<bool>& wanted);

}  // namespace restride
