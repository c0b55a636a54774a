#pragma once

#include "restride/device.hpp"

namespace restride::cuda {

// The GPU that CUDA numbers `index`. Throws an Error that says why, if it cannot be used.
const Device& device(int index);

// The number of a device that `device` returned.
int index_of(const Device& gpu);

}  // namespace restride::cuda
