// What a pattern means for a tensor of a given shape.
#pragma once

#include <string_view>

#include "geometry/axis_map.hpp"
#include "restride/arguments.hpp"

namespace restride {

AxisMap pattern_map(const Dims& shape, std::string_view pattern, const Sizes& sizes);

// "'a (b c) -> c a b', b=2", for messages.
std::string describe_pattern(std::string_view pattern, const Sizes& sizes);

}  // namespace restride
