// Convert for one element, by arithmetic on values and with no trick on bits.
#pragma once

#include <array>
#include <cstddef>

#include "restride/options.hpp"

namespace restride::test::oracle {

inline constexpr std::array kResults = {uint8, int8,    uint16,   int16,   int32,
                                        int64, float16, bfloat16, float32, float64};
inline constexpr std::array kSources = {uint8, int8,          uint16,     int16,   int32,
                                        int64, float16,       bfloat16,   float32, float64,
                                        bool8, float8_e4m3fn, float8_e5m2};

// For a source and a result: whether the pair is allowed.
bool converts(DType from, DType to);

// The float32 nearest to an element of one of those types. It need not be aligned.
float widen(const std::byte* element, DType dtype);

// Rounds half to even. To an integer it also saturates, and NaN gives 0.
void narrow(float value, DType dtype, std::byte* element);

// Scale and bias, for an element with this index in the input.
float scale_and_bias(float value, const Convert& convert, const Dims& index);

}  // namespace restride::test::oracle
