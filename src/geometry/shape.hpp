// Rules about shapes, axes and strides that several ops share.
#pragma once

#include <bitset>
#include <optional>

#include "restride/dims.hpp"

namespace restride {

using AxisSet = std::bitset<kMaxRank>;

void check_sizes(const Dims& shape);

bool has_zero(const Dims& shape);

// The number of elements. Even an empty shape is refused if its other sizes overflow.
int64_t element_count(const Dims& shape);

// Turns an axis in [-rank, rank) into one in [0, rank).
int normalize_axis(int64_t axis, int rank);

// The same for several. Duplicates are refused.
AxisSet normalize_axes(const Dims& axes, int rank);

Dims contiguous_strides(const Dims& shape, int64_t element_bytes);

// `new_shape` with any -1 filled in, if it holds as many elements as `shape`. The counts are never
// formed, so they may be of any size.
Dims resolve_shape(const Dims& shape, const Dims& new_shape);

// The strides that show the same elements in the same order as `new_shape`, if any do.
std::optional<Dims> reshaped_strides(const Dims& shape, const Dims& strides, const Dims& new_shape,
                                     int64_t element_bytes);

}  // namespace restride
