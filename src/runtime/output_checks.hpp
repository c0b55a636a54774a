// The rules for `out`.
#pragma once

#include "restride/tensor.hpp"

namespace restride {

// Refuses the wrong shape, dtype or device, and an output that overlaps itself.
void check_output_spec(const TensorSpec& out, const TensorSpec& expected);

// Refuses an output that is read-only or shares bytes with the input.
void check_output_memory(const Tensor& out, const Tensor& x);

// The same, after refusing tensors that are not as a plan describes its input and output.
void check_run(const Tensor& x, const TensorSpec& input, const Tensor& out,
               const TensorSpec& output);

}  // namespace restride
