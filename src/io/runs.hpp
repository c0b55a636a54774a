// The bytes that a copy touches in a file.
#pragma once

#include <cstdint>
#include <vector>

#include "plan/loops.hpp"
#include "plan/simplify.hpp"

namespace restride::io {

inline constexpr int64_t kPageBytes = 4 << 10;

// Equal runs of bytes in a file. In a buffer they follow each other, in this order.
struct Runs {
  struct Level {
    int64_t count;
    int64_t stride;
  };

  int64_t offset = 0;
  int64_t run_bytes = 0;
  std::vector<Level> levels = {};  // The innermost first.

  int64_t count() const;
  int64_t bytes() const { return count() * run_bytes; }
  int64_t offset_of(int64_t run) const;
};

struct FileSide {
  Side stride;
  int64_t CopyPlan::*offset;
  int64_t max_gap;  // Reading over a short gap is quicker than another call.

  int64_t element_bytes(const CopyPlan& plan) const {
    return offset == &CopyPlan::src_offset ? plan.element_bytes : dst_element_bytes(plan);
  }
};
inline constexpr FileSide kSource{&Loop::src_stride, &CopyPlan::src_offset, 1024};
inline constexpr FileSide kDestination{&Loop::dst_stride, &CopyPlan::dst_offset, 0};

// An element may be a whole tensor. As a loop over bytes, it can be cut like any other.
CopyPlan unfolded(CopyPlan plan);

// Returns the runs that the plan touches on one side, and makes it refer to a buffer that holds
// them.
Runs pack(CopyPlan& plan, const FileSide& side);

}  // namespace restride::io
