// The rules for `out`.
#pragma once

#include <span>

#include "restride/tensor.hpp"

namespace restride {

// Refuses the wrong shape, dtype or device, and an output that overlaps itself.
void check_output_spec(const TensorSpec& out, const TensorSpec& expected);

// Refuses tensors that are not as a plan describes its inputs and output, and an output that is
// read-only or shares bytes with an input.
void check_run(std::span<const Tensor> xs, std::span<const TensorSpec> inputs, const Tensor& out,
               const TensorSpec& output);

}  // namespace restride
