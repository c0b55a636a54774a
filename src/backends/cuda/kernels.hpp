// What plain C++ sees of the code that nvcc compiles.
#pragma once

#include <span>

#include "backends/cuda/runtime.hpp"
#include "plan/pass.hpp"
#include "restride/device.hpp"

namespace restride::cuda {

std::span<const Kernel> kernel_table();

// The row of that table which takes many boxes at once, for a single one.
CopyFunction prepare_boxes(const CopyPlan& plan, const Device& gpu);

// Any conversion whose scales are constants. The addresses are those of the whole tensors.
void launch_exactly(const BoxCopy& box, Address src, Address dst, const Queue& queue);

// The lowest compute capability that the kernels were compiled for, such as 80 for 8.0.
int oldest_architecture();

}  // namespace restride::cuda
