// Convert for one element, by arithmetic on values and with no trick on bits.
#pragma once

#include <array>
#include <cstddef>

#include "restride/options.hpp"

namespace restride::test::oracle {

inline constexpr std::array kResults = {uint8,   int8,    uint16,        int16,      uint32,
                                        int32,   uint64,  int64,         float16,    bfloat16,
                                        float32, float64, float8_e4m3fn, float8_e5m2};
inline constexpr std::array kSources = {uint8,   int8,    uint16,        int16,       uint32,
                                        int32,   uint64,  int64,         float16,     bfloat16,
                                        float32, float64, float8_e4m3fn, float8_e5m2, bool8};

// The double nearest to an element of one of those types. It need not be aligned.
double widen(const std::byte* element, DType dtype);

// Rounds half to even. To an integer or a float8 it also saturates, and NaN gives the integer 0.
void narrow(double value, DType dtype, std::byte* element);

// Whether arithmetic between the two is float64.
bool computes_in_double(DType from, DType to);

// For an element with this index in the input.
void convert(const Convert& convert, const Dims& index, DType from, const std::byte* element,
             std::byte* result);

}  // namespace restride::test::oracle
