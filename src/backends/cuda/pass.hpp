// Shares out the boxes of a pass among the kernels.
#pragma once

#include "runtime/prepared_pass.hpp"

namespace restride::cuda {

std::span<const Kernel> kernel_table();

// As Device::prepare.
std::unique_ptr<PreparedPass> prepare_on_gpu(Pass pass, const Device& gpu, std::string_view kernel);

}  // namespace restride::cuda
