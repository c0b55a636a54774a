// Where a tensor's elements lie in a buffer.
#pragma once

#include <cstdint>
#include <string>

#include "restride/dims.hpp"
#include "support/random.hpp"

namespace restride::test {

struct Placement {
  Dims shape;
  Dims strides;       // In bytes, as are the others.
  int64_t first = 0;  // Of the element whose indices are all 0.
  int64_t buffer_size = 0;
  int64_t trailing = 0;  // After the highest element.

  int64_t offset_of(const Dims& index) const {
    int64_t offset = first;
    for (int axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
    return offset;
  }
};

// The smallest buffer for these strides, with spare bytes before and after.
Placement strided(const Dims& shape, const Dims& strides, int64_t element_size, int64_t leading = 0,
                  int64_t trailing = 0);
Placement contiguous(const Dims& shape, int64_t element_size);

// Only an input may overlap itself: by zero strides, or as sliding windows do.
enum class Role { Input, Output };

// Often dense. Otherwise with padded, reversed, reordered or repeated axes. Often unaligned.
Placement random_placement(Random& random, const Dims& shape, int64_t element_size, Role role);

std::string describe(const Placement& placement);

int64_t product(const Dims& sizes);

// Calls visit(index) for every index of the shape, in row-major order.
template <class Visit>
void for_each_index(const Dims& shape, const Visit& visit) {
  Dims index = shape;
  for (int64_t& place : index) place = 0;
  for (int64_t left = product(shape); left > 0; --left) {
    visit(index);
    for (int axis = shape.size() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) {
      index[axis] = 0;
    }
  }
}

}  // namespace restride::test
