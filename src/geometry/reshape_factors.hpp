#pragma once

#include <optional>

#include "geometry/axis_map.hpp"
#include "restride/tensor.hpp"

namespace restride {

// The factors that pair the elements of two tensors in row-major order. There are none if both have
// gaps and these do not line up. No factor runs from the input's axis `apart` into another axis.
std::optional<std::vector<Factor>> reshape_factors(const TensorSpec& from, const TensorSpec& to,
                                                   int apart);

}  // namespace restride
