// The rules for `out`.
#pragma once

#include "restride/tensor.hpp"

namespace restride {

// Refuses the wrong shape, dtype or device, and an output that overlaps itself.
void check_output_spec(const TensorSpec& out, const TensorSpec& expected);

// Refuses an output that is read-only or shares bytes with the input.
void check_output_memory(const Tensor& out, const Tensor& x);

// Refuses a tensor that is not as a plan describes it. `role` names it in the message.
void check_matches_plan(const TensorSpec& given, const TensorSpec& planned, std::string_view role);

}  // namespace restride
