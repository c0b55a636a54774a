// The maps of the ops that trade channels for space, or reorder channels.
#pragma once

#include "geometry/axis_map.hpp"
#include "restride/layout.hpp"

namespace restride {

// Refuses sizes below 1, and returns the number of elements in a block.
int64_t block_volume(const Dims& block);

AxisMap depth_to_space_map(const Dims& shape, const Dims& block, Layout layout, Order order);
AxisMap space_to_depth_map(const Dims& shape, const Dims& block, Layout layout, Order order);
AxisMap pixel_shuffle_map(const Dims& shape, int64_t factor);
AxisMap pixel_unshuffle_map(const Dims& shape, int64_t factor);
AxisMap channel_shuffle_map(const Dims& shape, int64_t groups, int64_t axis);
AxisMap reorder_channels_map(const Dims& shape, const Dims& block, int64_t axis, Order source,
                             Order target);

}  // namespace restride
