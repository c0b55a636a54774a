// Checks a benchmark's result without the planner. Each element of the input is a hash of its
// position, so the check reads only the output, in order.
#pragma once

#include "operation.hpp"
#include "restride/tensor.hpp"

namespace restride::cli {

// For a contiguous host tensor.
void fill_with_hashes(const Tensor& x);

// Throws unless the contiguous host tensor `result` is what the op makes of a tensor of this shape
// that was so filled. The library must have accepted the op for that shape.
void verify_result(const Operation& operation, const Dims& input_shape, const Tensor& result);

}  // namespace restride::cli
