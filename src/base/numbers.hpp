// The scalar definition of Convert: the types it handles, and how each becomes and leaves float32.
#pragma once

#include <cstddef>

#include "restride/dtype.hpp"

namespace restride {

inline constexpr DType kConvertibleTypes[] = {uint8,   int8,     uint16, int16,
                                              float16, bfloat16, float32};

// The type's place in kConvertibleTypes, or -1.
constexpr int convertible_index(DType dtype) {
  int index = 0;
  for (const DType known : kConvertibleTypes) {
    if (known == dtype) return index;
    ++index;
  }
  return -1;
}

// Exact. Neither function needs an aligned address.
float load_as_float(DType dtype, const std::byte* from);

// Rounds half to even. To an integer it also saturates, and NaN gives 0.
void store_float_as(DType dtype, float value, std::byte* to);

}  // namespace restride
