#pragma once

#include "restride/arguments.hpp"
#include "restride/dtype.hpp"

namespace restride {

// The bytes of one element. Floats are rounded; a value that the dtype cannot hold is refused.
std::vector<std::byte> encode_scalar(const Scalar& value, DType dtype);

bool is_zero(const Scalar& value);

// With libstdc++ 12, a Scalar's own copy constructor crashes where it should throw bad_alloc.
Scalar copy_of(const Scalar& value);

// What a step keeps beside the encoded element: the number, or else no bytes. It is safe to copy.
Scalar without_bytes(const Scalar& value);

}  // namespace restride
