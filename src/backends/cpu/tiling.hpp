// Cutting a copy into boxes: blocks that suit the L2 cache, and tiles within them that suit L1.
#pragma once

#include <vector>

#include "backends/cpu/nest.hpp"

namespace restride::cpu {

// A copy's loops in destination order, each over a part of its range.
using Box = std::vector<Loop>;

// A box grows until it has both runs and the least size, unless it would pass the most. All are
// counts of elements.
struct BoxLimits {
  int64_t src_run;
  int64_t dst_run;
  int64_t least;
  int64_t most;
};

// Where a part starts, and which of the grid's shapes it has.
struct Cell {
  int64_t src = 0;
  int64_t dst = 0;
  int64_t scale = 0;
  size_t shape = 0;
};

// A box, cut into parts with long runs on both sides. At most two loops are cut midway. The last
// part along each is from half as long as the others to half as long again. So there are at most
// four shapes, and no sliver too thin for a vector.
class Grid {
 public:
  static constexpr int64_t kMaxGrowth = 3;  // Above 1.5 * 1.5.

  // Cells follow each other in destination order.
  Grid(const Box& box, const BoxLimits& limits);

  int64_t size() const { return size_; }
  Cell operator[](int64_t index) const;
  // The first is that of most cells.
  const std::vector<Box>& shapes() const { return shapes_; }

 private:
  struct Axis {
    Loop steps;
    size_t last_shape;  // What being last on this axis adds to a cell's shape.
  };

  std::vector<Axis> axes_;  // The fastest first.
  std::vector<Box> shapes_;
  int64_t size_ = 1;
};

// Gaps shorter than a cache line count as part of a run.
Runs runs_of(const Box& box, Side side, int64_t element_bytes);

}  // namespace restride::cpu
