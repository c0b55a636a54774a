// The geometry of space_to_batch and batch_to_space.
#pragma once

#include <vector>

#include "geometry/axis_map.hpp"
#include "restride/arguments.hpp"

namespace restride {

// A part of a rearrangement: its factors, and the index at which it starts on each side.
struct Box {
  std::vector<Factor> factors;
  Dims from_origin;
  Dims to_origin;
};

// Margins can cut through blocks, so the move is several disjoint boxes.
struct BoxedMap {
  Dims to_shape;
  std::vector<Box> copies;
  std::vector<Box> fills;  // Only their output side counts.
};

BoxedMap space_to_batch_map(const Dims& shape, const Dims& block, const Margins& paddings);
BoxedMap batch_to_space_map(const Dims& shape, const Dims& block, const Margins& crops);

}  // namespace restride
