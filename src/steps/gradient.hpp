// The gradient of a chain, where that is itself only a move.
#pragma once

#include <optional>
#include <vector>

#include "steps/chain.hpp"

namespace restride {

// For each input, the chain to its gradient, or none if no result depends on it. Such a chain has
// one result, and takes the gradients of all the results, in their order. Where one of those is
// missing, give it zeros, which may be broadcast.
using Gradients = std::vector<std::optional<Chain>>;

// Returns nothing if the gradient of a `wanted` input may be a sum: after a broadcast, a take,
// windows that overlap, a pad that repeats elements, or a value that is read twice. Parts of one
// axis that do not overlap, as of split and unstack, count as one read. It also returns nothing
// after a quantisation, and a conversion from or to anything but floats of 16 bits or more. The
// chain must be concrete.
std::optional<Gradients> find_gradients(const Chain& chain, const std::vector<bool>& wanted);

}  // namespace restride
