#include "geometry/depth_space.hpp"

#include "base/arithmetic.hpp"
#include "geometry/shape.hpp"

namespace restride {
namespace {

// Where the channels and the blocks are. Any other axes are batch axes.
struct Blocking {
  int channel_axis;
  int first_spatial_axis;
  Dims block;
  Order order;
};

// A number cast to Order may be neither order. Naming it refuses that.
void check_order(Order order) { to_string(order); }

Blocking blocking_of(const Dims& shape, const Dims& block, Layout layout, Order order) {
  check_order(order);
  const std::string_view axes = to_string(layout);
  const auto rank = static_cast<int>(axes.size());
  if (shape.size() != rank) fail("layout {} needs rank {}, not {}", axes, rank, shape.size());
  const int batch_axes = axes.front() == 'N' ? 1 : 0;
  const int spatial_axes = rank - batch_axes - 1;
  if (block.size() != 1 && block.size() != spatial_axes) {
    fail("the block has {} numbers; give one, or one for each of the {} spatial axes", block.size(),
         spatial_axes);
  }
  const bool channels_last = axes.back() == 'C';
  Blocking blocking{channels_last ? rank - 1 : batch_axes, batch_axes + (channels_last ? 0 : 1),
                    block, order};
  while (blocking.block.size() < spatial_axes) blocking.block.push_back(block[0]);
  return blocking;
}

Blocking pixel_blocking(const Dims& shape, int64_t factor) {
  if (shape.size() < 3) fail("the rank must be 3 or more, not {}", shape.size());
  return {shape.size() - 3, shape.size() - 2, {factor, factor}, Order::CRD};
}

int64_t divide_channels(int64_t channels, int64_t divisor) {
  if (channels % divisor != 0) fail("{} channels do not divide by {}", channels, divisor);
  return channels / divisor;
}

AxisMap spread_channels(const Dims& shape, const Blocking& at) {
  const int64_t channels = divide_channels(shape[at.channel_axis], block_volume(at.block));
  AxisMapBuilder builder(shape);
  Dims main_factor;  // Of each axis.
  Dims block_factor;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axis != at.channel_axis) {
      main_factor.push_back(builder.whole(axis));
      continue;
    }
    if (at.order == Order::CRD) main_factor.push_back(builder.split(axis, channels));
    for (const int64_t size : at.block) block_factor.push_back(builder.split(axis, size));
    if (at.order != Order::CRD) main_factor.push_back(builder.split(axis, channels));
  }
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int spatial = axis - at.first_spatial_axis;
    Dims factors{main_factor[axis]};
    if (spatial >= 0 && spatial < at.block.size()) factors.push_back(block_factor[spatial]);
    builder.merge(factors);
  }
  return builder.finish();
}

AxisMap gather_channels(Dims shape, const Blocking& at) {
  shape[at.channel_axis] = checked_mul(shape[at.channel_axis], block_volume(at.block));
  for (int i = 0; i < at.block.size(); ++i) {
    const int axis = at.first_spatial_axis + i;
    if (shape[axis] % at.block[i] != 0) {
      fail("size {} of axis {} does not divide by {}", shape[axis], axis, at.block[i]);
    }
    shape[axis] /= at.block[i];
  }
  return inverse(spread_channels(shape, at));
}

// (outer inner) -> (inner outer) on one axis.
AxisMap swap_factors(const Dims& shape, int axis, int64_t outer_size, int64_t inner_size) {
  AxisMapBuilder builder(shape);
  builder.keep(0, axis);
  const int outer = builder.split(axis, outer_size);
  const int inner = builder.split(axis, inner_size);
  builder.merge({inner, outer});
  builder.keep(axis + 1, shape.size());
  return builder.finish();
}

}  // namespace

int64_t block_volume(const Dims& block) {
  if (block.empty()) fail("the block is empty; it needs one number per spatial axis");
  for (const int64_t size : block) {
    if (size < 1) fail("a block size must be 1 or more, not {}", size);
  }
  return checked_product(block);
}

AxisMap depth_to_space_map(const Dims& shape, const Dims& block, Layout layout, Order order) {
  return spread_channels(shape, blocking_of(shape, block, layout, order));
}

AxisMap space_to_depth_map(const Dims& shape, const Dims& block, Layout layout, Order order) {
  return gather_channels(shape, blocking_of(shape, block, layout, order));
}

AxisMap pixel_shuffle_map(const Dims& shape, int64_t factor) {
  return spread_channels(shape, pixel_blocking(shape, factor));
}

AxisMap pixel_unshuffle_map(const Dims& shape, int64_t factor) {
  return gather_channels(shape, pixel_blocking(shape, factor));
}

AxisMap channel_shuffle_map(const Dims& shape, int64_t groups, int64_t axis) {
  const int at = normalize_axis(axis, shape.size());
  if (groups < 1) fail("the number of groups must be 1 or more, not {}", groups);
  return swap_factors(shape, at, groups, divide_channels(shape[at], groups));
}

AxisMap reorder_channels_map(const Dims& shape, const Dims& block, int64_t axis, Order source,
                             Order target) {
  const int at = normalize_axis(axis, shape.size());
  check_order(source);
  check_order(target);
  const int64_t volume = block_volume(block);
  const int64_t channels = divide_channels(shape[at], volume);
  if (source == target) return identity_map(shape);
  return source == Order::CRD ? swap_factors(shape, at, channels, volume)
                              : swap_factors(shape, at, volume, channels);
}

}  // namespace restride
