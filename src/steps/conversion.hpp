// Checks a caller's Convert, and applies the step that it becomes.
#pragma once

#include "steps/chain.hpp"

namespace restride {

// Refuses a pair of types that cannot be converted.
void check_convertible(DType from, DType to);

step::Convert check_convert(const Convert& convert, DType from, const Dims& shape);

// The step's scale and bias at an index of its axis. One that is absent changes no bit.
double scale_at(const step::Convert& convert, int64_t index);
double bias_at(const step::Convert& convert, int64_t index);

// What a kernel would make of one element at that index.
std::vector<std::byte> convert_constant(const step::Convert& convert, DType from, int64_t index,
                                        const std::vector<std::byte>& element);

}  // namespace restride
