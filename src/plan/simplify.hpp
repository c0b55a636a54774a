// Brings a copy into the one form that kernels see, and measures it.
#pragma once

#include "restride/copy_plan.hpp"

namespace restride {

// Drops unit loops, walks the destination forwards and in order, merges loops, and folds the
// innermost contiguous run into the element. No extent may be 0.
void simplify(CopyPlan& plan);

// Walks one of the plan's loops from its other end. The copy stays the same.
void reverse(Loop& loop, CopyPlan& plan);

// Keeps `count` steps of one loop, from `first`.
void narrow(CopyPlan& plan, size_t which, int64_t first, int64_t count);

// Makes a plain copy or a fill reverse the bytes of each number of this size.
void swap_bytes(CopyPlan& plan, int64_t size);

int64_t element_count(const CopyPlan& plan);

inline int64_t dst_element_bytes(const CopyPlan& plan) {
  return plan.conversion ? plan.conversion->to.size : plan.element_bytes;
}

inline int64_t dst_bytes(const CopyPlan& plan) {
  return element_count(plan) * dst_element_bytes(plan);
}

// The length of the stretches that are written without a gap.
int64_t dst_run_bytes(const CopyPlan& plan);

// From the lowest byte that is touched to the highest.
int64_t src_span_bytes(const CopyPlan& plan);
int64_t dst_span_bytes(const CopyPlan& plan);

}  // namespace restride
