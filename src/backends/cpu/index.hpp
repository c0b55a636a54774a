// Sparse indices. The copy kernels turn a batch of entries into columns in the L1 cache, vector
// arithmetic rewrites the columns, and the copy kernels turn them into entries again.
#pragma once

#include "restride/device.hpp"

namespace restride::cpu {

IndexFunction prepare_index(const IndexPlan& plan, const Device& device);

}  // namespace restride::cpu
