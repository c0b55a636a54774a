// Convert for one element, by arithmetic on values and with no trick on bits.
#pragma once

#include <array>
#include <cstddef>

#include "restride/options.hpp"

namespace restride::test::oracle {

inline constexpr std::array<DType, 7> kConvertible = {uint8,   int8,     uint16, int16,
                                                      float16, bfloat16, float32};

// The value of an element of one of those types. It need not be aligned.
float widen(const std::byte* element, DType dtype);

// Rounds half to even. To an integer it also saturates, and NaN gives 0.
void narrow(float value, DType dtype, std::byte* element);

// Scale and bias, for an element with this index in the input.
float scale_and_bias(float value, const Convert& convert, const Dims& index);

}  // namespace restride::test::oracle
