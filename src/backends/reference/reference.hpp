// The plainest way to run each kind of plan: one element at a time, on one thread.
#pragma once

#include "restride/device.hpp"

namespace restride::reference {

CopyFunction prepare_copy(const CopyPlan& plan, const Device& device);
IndexFunction prepare_index(const IndexPlan& plan, const Device& device);

inline constexpr Kernel kKernel{"reference", "any plan, slowly", prepare_copy, prepare_index};

}  // namespace restride::reference
