// What every rearrangement comes down to: axes split into factors, which merge into other axes.
#pragma once

#include <vector>

#include "restride/dims.hpp"

namespace restride {

// An index i in [0, size) that adds i * from_step to the input's index on from_axis, and
// i * to_step to the output's index on to_axis.
struct Factor {
  int64_t size = 1;
  int from_axis = 0;
  int64_t from_step = 1;
  int to_axis = 0;
  int64_t to_step = 1;
};

// The factors stand in the input's row-major order. A unit axis may have none.
struct AxisMap {
  Dims from_shape;
  Dims to_shape;
  std::vector<Factor> factors;
};

// Builds an AxisMap: first split the input's axes in order, then make the output's in order.
class AxisMapBuilder {
 public:
  explicit AxisMapBuilder(const Dims& from_shape);

  // Adds the next factor of an input axis, and returns its number.
  int split(int from_axis, int64_t size);
  // The same for an axis that stays whole.
  int whole(int from_axis) { return split(from_axis, map_.from_shape[from_axis]); }
  // Adds an output axis made of these factors, the most significant first.
  void merge(const Dims& factors);
  // Carries the input axes [begin, end) over unchanged.
  void keep(int begin, int end);

  AxisMap finish();

 private:
  AxisMap map_;
};

AxisMap identity_map(const Dims& shape);

inline Factor inverse(const Factor& f) {
  return {f.size, f.to_axis, f.to_step, f.from_axis, f.from_step};
}

AxisMap inverse(AxisMap map);

}  // namespace restride
