// Puts the small boxes of a pass into as few launches as their tables allow.
#pragma once

#include "runtime/prepared_pass.hpp"

namespace restride::cuda {

// Device::prepare for a GPU.
std::unique_ptr<PreparedPass> prepare_on_gpu(Pass pass, const Device& gpu, std::string_view kernel);

}  // namespace restride::cuda
