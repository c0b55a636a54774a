#pragma once

#include "restride/arguments.hpp"
#include "restride/dtype.hpp"

namespace restride {

// The bytes of one element. Floats are rounded; a value that the dtype cannot hold is refused.
std::vector<std::byte> encode_scalar(const Scalar& value, DType dtype);

bool is_zero(const Scalar& value);

}  // namespace restride
