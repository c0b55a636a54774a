#pragma once

#include "steps/chain.hpp"

namespace restride {

// These also turn a list into the input of a pattern.
Value stack_steps(Values parts, int64_t axis);

}  // namespace restride
