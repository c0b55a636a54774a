// Whether strided tensors share bytes. Neither function allocates.
#pragma once

#include "restride/tensor.hpp"

namespace restride {

// The problem is NP-complete, so the search gives up after a bounded effort.
enum class Overlap { No, Yes, Undecided };

Overlap overlap_within(const TensorSpec& spec);

// b's first element lies `distance` bytes after a's.
Overlap overlap_between(const TensorSpec& a, const TensorSpec& b, int64_t distance);

}  // namespace restride
