// Checks a caller's Convert, and applies the step that it becomes.
#pragma once

#include "restride/copy_plan.hpp"
#include "steps/chain.hpp"

namespace restride {

// Returns the axis that indexes the scale and the bias, or -1 if both have at most one number.
int check_convert(const Convert& convert, DType from, const Dims& shape);

// The conversion as a kernel takes it, for the indices [begin, end) of the scale and the bias.
Conversion conversion_of(const step::Convert& convert, DType from, int64_t begin, int64_t end);

// What a kernel would make of one element at that index.
std::vector<std::byte> convert_element(const step::Convert& convert, DType from, int64_t index,
                                       const std::vector<std::byte>& element);

}  // namespace restride
