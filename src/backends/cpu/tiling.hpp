// Cutting a copy into boxes: blocks that suit the L2 cache, and tiles within them that suit L1.
#pragma once

#include <vector>

#include "backends/cpu/nest.hpp"

namespace restride::cpu {

// A copy's loops in destination order, each over a part of its range.
using Box = std::vector<Loop>;

struct BoxLimits {
  int64_t elements;
  // Growth stops early once both sides have runs of this many elements.
  int64_t enough_run;
  // How many times longer than the source's the destination's runs should be.
  int64_t dst_preference = 1;
};

// The extents of a part of the box with long runs on both sides. It cuts at most two loops midway.
Extents choose_extents(const Box& box, const BoxLimits& limits);

// Where a part starts, and which of the grid's shapes it has.
struct Cell {
  int64_t src = 0;
  int64_t dst = 0;
  int64_t scale = 0;
  size_t shape = 0;
};

// A box, cut into parts. Only the last along a loop may differ: it is from half as long as the
// others to half as long again. So there are few shapes, and no sliver too thin for a vector.
class Grid {
 public:
  static constexpr int64_t kMaxGrowth = 3;  // Above 1.5 * 1.5.

  // Cells follow each other in the order of one side's memory.
  Grid(const Box& box, const Extents& extents, Side order);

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

// A box's memory on one side: runs of equal length.
struct Runs {
  int64_t bytes = 0;
  std::vector<int64_t> starts;
};

// The source memory that a box reads, with gaps inside a cache line filled in.
Runs source_runs(const Box& box, int64_t element_bytes);

}  // namespace restride::cpu
