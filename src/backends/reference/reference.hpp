// The definition of every pass and IndexPlan, one element at a time, in host memory.
#pragma once

#include "runtime/prepared_pass.hpp"

namespace restride::reference {

std::unique_ptr<PreparedPass> prepare(Pass pass);

CopyFunction prepare_copy(const CopyPlan& plan, const Device& device);
IndexFunction prepare_index(const IndexPlan& plan, const Device& device);

inline constexpr Kernel kKernel{"reference", "any plan", prepare_copy, prepare_index};

}  // namespace restride::reference
