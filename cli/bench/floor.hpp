#pragma once

#include "restride/tensor.hpp"

namespace restride::cli {

// The copy floor: the time of the fastest plain copy between two contiguous tensors of as many
// bytes. On the host that is the best of memcpy and streaming stores, on one thread and on
// num_threads(). On another device it is that device's own copy, and on CUDA also the driver's.
double floor_seconds(const Tensor& from, const Tensor& to);

}  // namespace restride::cli
