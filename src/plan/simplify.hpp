// Brings a copy into the one form that kernels see.
#pragma once

#include "restride/copy_plan.hpp"

namespace restride {

// Drops unit loops, walks the destination forwards and in order, merges loops, and folds the
// innermost contiguous run into the element. No extent may be 0.
void simplify(CopyPlan& plan);

// Walks one of the plan's loops from its other end. The copy stays the same.
void reverse(Loop& loop, CopyPlan& plan);

int64_t element_count(const CopyPlan& plan);

inline int64_t dst_element_bytes(const CopyPlan& plan) {
  return plan.conversion ? plan.conversion->to.size : plan.element_bytes;
}

}  // namespace restride
