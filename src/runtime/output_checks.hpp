// The rules for `out`.
#pragma once

#include <span>

#include "restride/tensor.hpp"

namespace restride {

// Refuses the wrong shape, dtype or device, and an output that overlaps itself.
void check_output_specs(std::span<const TensorSpec> outs, std::span<const TensorSpec> expected);

// Refuses tensors that are not as a plan describes its inputs and outputs, and an output that is
// read-only.
void check_tensors(std::span<const Tensor> xs, std::span<const TensorSpec> inputs,
                   std::span<const Tensor> outs, std::span<const TensorSpec> outputs);

// Refuses an output that shares bytes with an input or another output.
void check_apart(std::span<const Address> xs, std::span<const TensorSpec> inputs,
                 std::span<const Address> outs, std::span<const TensorSpec> outputs);

}  // namespace restride
