#pragma once

#include <functional>

#include "restride/tensor.hpp"

namespace restride::cli {

// A function that starts the driver's own copy between two contiguous tensors on one CUDA GPU, on
// its default stream. Empty for any other device.
std::function<void()> cuda_copy(const Tensor& from, const Tensor& to);

}  // namespace restride::cli
