// Finds which axes of a sparse tensor merge or split together, and prepares their divisions.
#pragma once

#include <vector>

#include "geometry/pattern.hpp"
#include "restride/index_plan.hpp"

namespace restride {

// The shapes must hold the same number of elements.
std::vector<IndexGroup> reshape_groups(const Dims& shape, const Dims& new_shape);

std::vector<IndexGroup> pattern_groups(const Dims& shape, const BoundPattern& pattern);

}  // namespace restride
