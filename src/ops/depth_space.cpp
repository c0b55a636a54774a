// The ops that trade channels for space, or reorder channels.
#include "geometry/shape.hpp"
#include "ops/adapt.hpp"
#include "ops/call.hpp"
#include "restride/ops.hpp"

namespace restride {
namespace {

// Where the channels and the blocks are. Any other axes are batch axes.
struct Blocking {
  int channel_axis;
  int first_spatial_axis;
  Dims block;
  Order order;

  // The shape `deep` with its channels split into the block's axes and the channels that remain.
  Shape split(const Shape& deep, Size channels) const {
    Shape axes = deep;
    axes[channel_axis] = channels;
    for (int i = 0; i < block.size(); ++i) axes.insert(first_block_axis() + i, block[i]);
    return axes;
  }

  // The order of those axes in which each block axis follows its spatial axis.
  Axes spread(int rank) const {
    Axes axes;
    for (int axis = 0; axis < rank; ++axis) {
      axes.push_back(axis < first_block_axis() ? axis : axis + block.size());
      const int spatial = axis - first_spatial_axis;
      if (spatial >= 0 && spatial < block.size()) axes.push_back(first_block_axis() + spatial);
    }
    return axes;
  }

  int first_block_axis() const { return channel_axis + (order == Order::CRD ? 1 : 0); }
};

Blocking blocking_of(int rank, const Dims& block, Layout layout, Order order) {
  const std::string_view axes = to_string(layout);
  if (rank != std::ssize(axes)) fail("layout {} needs rank {}, not {}", axes, axes.size(), rank);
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

Blocking pixel_blocking(int rank, int64_t factor) {
  if (rank < 3) fail("the rank must be 3 or more, not {}", rank);
  return {rank - 3, rank - 2, {factor, factor}, Order::CRD};
}

Size divide_channels(Size channels, Size divisor) {
  if (channels % divisor != 0) fail("{} channels do not divide by {}", channels, divisor);
  return channels / divisor;
}

Value to_space(Value x, const Blocking& at) {
  const Shape deep = x.shape();
  Shape wide = deep;
  wide[at.channel_axis] = divide_channels(deep[at.channel_axis], block_volume(at.block));
  for (int i = 0; i < at.block.size(); ++i) {
    wide[at.first_spatial_axis + i] = deep[at.first_spatial_axis + i] * at.block[i];
  }
  return x.regroup(at.split(deep, wide[at.channel_axis]), at.spread(x.rank()), wide);
}

Value to_depth(Value x, const Blocking& at) {
  const Size channels = x.size(at.channel_axis);
  Shape deep = x.shape();
  deep[at.channel_axis] = channels * block_volume(at.block);
  for (int i = 0; i < at.block.size(); ++i) {
    const int axis = at.first_spatial_axis + i;
    if (deep[axis] % at.block[i] != 0) {
      fail("size {} of axis {} does not divide by {}", deep[axis], axis, at.block[i]);
    }
    deep[axis] = deep[axis] / at.block[i];
  }
  const Shape gathered = at.split(deep, channels);
  const Axes spread = at.spread(x.rank());
  Shape split;
  for (const int axis : spread) split.push_back(gathered[axis]);
  return x.regroup(split, inverse(spread), deep);
}

// (outer inner) -> (inner outer) on one axis.
Value swap_parts(Value x, int axis, Size outer, Size inner) {
  Shape split = x.shape();
  split[axis] = inner;
  split.insert(axis, outer);
  Axes order;
  for (int i = 0; i < split.size(); ++i) order.push_back(i);
  std::swap(order[axis], order[axis + 1]);
  return x.regroup(split, order, x.shape());
}

Value depth_to_space_steps(Value x, const Dims& block, Layout layout, Order order) {
  return to_space(x, blocking_of(x.rank(), block, layout, order));
}

Value space_to_depth_steps(Value x, const Dims& block, Layout layout, Order order) {
  return to_depth(x, blocking_of(x.rank(), block, layout, order));
}

Value pixel_shuffle_steps(Value x, int64_t factor) {
  return to_space(x, pixel_blocking(x.rank(), factor));
}

Value pixel_unshuffle_steps(Value x, int64_t factor) {
  return to_depth(x, pixel_blocking(x.rank(), factor));
}

Value channel_shuffle_steps(Value x, Size groups, int64_t axis) {
  const int at = normalize_axis(axis, x.rank());
  if (groups < 1) fail("the number of groups must be 1 or more, not {}", groups);
  return swap_parts(x, at, groups, divide_channels(x.size(at), groups));
}

Value reorder_channels_steps(Value x, const Dims& block, int64_t axis, Order source, Order target) {
  const int at = normalize_axis(axis, x.rank());
  const int64_t volume = block_volume(block);
  const Size channels = divide_channels(x.size(at), volume);
  if (source == target) return x;
  return source == Order::CRD ? swap_parts(x, at, channels, volume)
                              : swap_parts(x, at, volume, channels);
}

constexpr std::array<Parameter, kMaxParameters> kBlockParameters{{
    {"block", Type::OneOrMore, "One size, or one for each spatial axis"},
    {"layout",
     Type::Name,
     "A letter for each axis, such as NCHW, NHWC, CHW or NCDHW",
     {},
     check_as<Layout>},
    {"order", Type::Name, "DCR (TensorFlow, ONNX) or CRD (PyTorch)", "DCR", check_as<Order>},
}};
constexpr Parameter kFactor{"factor", Type::Integer, "The side of a block"};

constexpr Op kDepthToSpace{.name = "depth_to_space",
                           .summary = "Move channels into blocks of space",
                           .slots = kBlockParameters,
                           .call = " ({1}), block {0}",
                           .steps = steps_of<depth_to_space_steps>};

constexpr Op kSpaceToDepth{.name = "space_to_depth",
                           .summary = "Move blocks of space into channels",
                           .slots = kBlockParameters,
                           .call = " ({1}), block {0}",
                           .steps = steps_of<space_to_depth_steps>};

constexpr Op kPixelShuffle{.name = "pixel_shuffle",
                           .summary = "PyTorch's depth-to-space, on the last three axes",
                           .slots = {kFactor},
                           .call = ", factor {0}",
                           .steps = steps_of<pixel_shuffle_steps>};

constexpr Op kPixelUnshuffle{.name = "pixel_unshuffle",
                             .summary = "PyTorch's space-to-depth, on the last three axes",
                             .slots = {kFactor},
                             .call = ", factor {0}",
                             .steps = steps_of<pixel_unshuffle_steps>};

constexpr Op kChannelShuffle{.name = "channel_shuffle",
                             .summary = "Interleave groups of channels",
                             .slots = {{{"groups", Type::Integer, "The number of groups"},
                                        {"axis", Type::Integer, "The axis of the channels", "1"}}},
                             .call = ", {0} groups on axis {1}",
                             .steps = steps_of<channel_shuffle_steps>};

constexpr Op kReorderChannels{
    .name = "reorder_channels",
    .summary = "Reorder a convolution's output channels for the other depth-to-space order",
    .slots = {{{"block", Type::Block, "One size for each spatial axis"},
               {"axis", Type::Integer, "The axis of the output channels"},
               {"source",
                Type::Name,
                "The order that the weights were trained for: DCR or CRD",
                {},
                check_as<Order>},
               {"target", Type::Name, "The order that they will run under", {}, check_as<Order>}}},
    .call = ", block {0} on axis {1}",
    .steps = steps_of<reorder_channels_steps>};

constexpr const Op* kDepthSpaceOps[] = {&kDepthToSpace,   &kSpaceToDepth,   &kPixelShuffle,
                                        &kPixelUnshuffle, &kChannelShuffle, &kReorderChannels};

}  // namespace

Ops depth_space_ops() { return kDepthSpaceOps; }

Tensor depth_to_space(const Tensor& x, const IntOrDims& block, Layout layout, Order order,
                      const Options& options) {
  return call_op(kDepthToSpace, x, with(block, layout, order), options);
}
Plan plan::depth_to_space(const TensorSpec& x, const IntOrDims& block, Layout layout, Order order,
                          const PlanOptions& options) {
  return plan_op(kDepthToSpace, x, with(block, layout, order), options);
}

Tensor space_to_depth(const Tensor& x, const IntOrDims& block, Layout layout, Order order,
                      const Options& options) {
  return call_op(kSpaceToDepth, x, with(block, layout, order), options);
}
Plan plan::space_to_depth(const TensorSpec& x, const IntOrDims& block, Layout layout, Order order,
                          const PlanOptions& options) {
  return plan_op(kSpaceToDepth, x, with(block, layout, order), options);
}

Tensor pixel_shuffle(const Tensor& x, int64_t factor, const Options& options) {
  return call_op(kPixelShuffle, x, with(factor), options);
}
Plan plan::pixel_shuffle(const TensorSpec& x, int64_t factor, const PlanOptions& options) {
  return plan_op(kPixelShuffle, x, with(factor), options);
}

Tensor pixel_unshuffle(const Tensor& x, int64_t factor, const Options& options) {
  return call_op(kPixelUnshuffle, x, with(factor), options);
}
Plan plan::pixel_unshuffle(const TensorSpec& x, int64_t factor, const PlanOptions& options) {
  return plan_op(kPixelUnshuffle, x, with(factor), options);
}

Tensor channel_shuffle(const Tensor& x, int64_t groups, int64_t axis, const Options& options) {
  return call_op(kChannelShuffle, x, with(groups, axis), options);
}
Plan plan::channel_shuffle(const TensorSpec& x, int64_t groups, int64_t axis,
                           const PlanOptions& options) {
  return plan_op(kChannelShuffle, x, with(groups, axis), options);
}

Tensor reorder_channels(const Tensor& weights, const Dims& block, int64_t axis, Order source,
                        Order target, const Options& options) {
  return call_op(kReorderChannels, weights, with(block, axis, source, target), options);
}
Plan plan::reorder_channels(const TensorSpec& weights, const Dims& block, int64_t axis,
                            Order source, Order target, const PlanOptions& options) {
  return plan_op(kReorderChannels, weights, with(block, axis, source, target), options);
}

}  // namespace restride
