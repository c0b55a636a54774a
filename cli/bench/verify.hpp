// Makes a benchmark's inputs, and checks its result.
#pragma once

#include <vector>

#include "operation.hpp"
#include "restride/tensor.hpp"

namespace restride::cli {

// Contiguous host tensors, whose elements are hashes of their places. Indices are in range.
std::vector<Tensor> make_inputs(const Call& call);

// Throws unless the contiguous host tensor `result` is what the call makes of such inputs. A dense
// op's steps are carried out one at a time, by loops that share nothing with the planner or the
// kernels. A sparse op is compared with the reference kernel.
void verify_result(const Call& call, const std::vector<Tensor>& inputs, const Tensor& result);

}  // namespace restride::cli
