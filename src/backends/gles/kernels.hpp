// The kernels' `prepare` functions. Each kernel is the only one for its kind of plan, so it throws
// an Error that names what it does not support.
#pragma once

#include "restride/device.hpp"

namespace restride::gles {

CopyFunction prepare_copy(const CopyPlan& plan, const Device& device);
IndexFunction prepare_index(const IndexPlan& plan, const Device& device);

}  // namespace restride::gles
