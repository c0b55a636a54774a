// What a pattern means for a tensor of a given shape.
#pragma once

#include <string_view>

#include "geometry/size.hpp"

namespace restride {

struct NamedSize {
  std::string_view name;
  Size size;
};
using NamedSizes = SmallVector<NamedSize, 4>;

// A pattern as a reshape, a permutation, a broadcast and another reshape.
struct BoundPattern {
  Shape split;     // The input's axes, split, and then a unit axis for each new one.
  Axes order;      // How those are permuted.
  Shape repeated;  // The shape after that, with the new axes at their full size.
  Shape merged;    // The result's shape.
};

// Whether the right side may have axes that the left lacks, as in repeat.
enum class NewAxes { Refused, Allowed };

BoundPattern bind_pattern(const Shape& shape, std::string_view pattern, const NamedSizes& sizes,
                          NewAxes new_axes);

}  // namespace restride
