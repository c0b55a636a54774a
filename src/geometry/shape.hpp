// Rules about shapes, axes and strides that several ops share.
#pragma once

#include <algorithm>
#include <bitset>
#include <span>

#include "base/arithmetic.hpp"
#include "restride/dims.hpp"

namespace restride {

using AxisSet = std::bitset<kMaxRank>;

void check_sizes(const Dims& shape);

template <class List>
bool has_zero(const List& shape) {
  for (const int64_t size : shape) {
    if (size == 0) return true;
  }
  return false;
}

// The number of elements. Even an empty shape is refused if its other sizes overflow.
int64_t element_count(const Dims& shape);

// Refuses sizes below 1, and returns the number of elements in a block.
int64_t block_volume(const Dims& block);

// Turns an axis in [-rank, rank) into one in [0, rank).
int normalize_axis(int64_t axis, int rank);

// The same for several. Duplicates are refused.
AxisSet normalize_axes(const Dims& axes, int rank);

template <class List>
List contiguous_strides(const List& shape, int64_t element_bytes) {
  List strides = shape;
  int64_t stride = element_bytes;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = checked_mul(stride, std::max<int64_t>(shape[axis], 1));
  }
  return strides;
}

// `new_shape` with any -1 filled in, if it holds as many elements as `shape`. The counts are never
// formed, so they may be of any size.
Dims resolve_shape(const Dims& shape, const Dims& new_shape);

// Makes the strides those that show the same elements in the same order as `new_shape`. If none
// do, it returns false and leaves them spoilt.
bool reshape_strides(std::span<const int64_t> shape, std::span<const int64_t> new_shape,
                     int64_t element_bytes, Dims& strides);

}  // namespace restride
