// The ops that trade channels for space, or reorder channels.
#include "geometry/depth_space.hpp"

#include "base/check.hpp"
#include "ops/call.hpp"
#include "ops/plan_builder.hpp"
#include "restride/ops.hpp"

namespace restride {
namespace {

using BlockMap = AxisMap (*)(const Dims&, const Dims&, Layout, Order);
using PixelMap = AxisMap (*)(const Dims&, int64_t);

std::string describe_block(const Dims& block) {
  return block.size() == 1 ? std::to_string(block[0]) : to_string(block);
}

Plan plan_blocks(std::string_view op, BlockMap map, const TensorSpec& x, const Dims& block,
                 Layout layout, Order order, const PlanOptions& options) {
  const auto call = [&] {
    return text("{} of {} ({}), block {}", op, x.shape(), to_string(layout), describe_block(block));
  };
  return in_call(call,
                 [&] { return plan_map(op, x, map(x.shape(), block, layout, order), options); });
}

Plan plan_pixels(std::string_view op, PixelMap map, const TensorSpec& x, int64_t factor,
                 const PlanOptions& options) {
  return in_call([&] { return text("{} of {}, factor {}", op, x.shape(), factor); },
                 [&] { return plan_map(op, x, map(x.shape(), factor), options); });
}

}  // namespace

Plan plan::depth_to_space(const TensorSpec& x, const IntOrDims& block, Layout layout, Order order,
                          const PlanOptions& options) {
  return plan_blocks("depth_to_space", depth_to_space_map, x, block, layout, order, options);
}

Plan plan::space_to_depth(const TensorSpec& x, const IntOrDims& block, Layout layout, Order order,
                          const PlanOptions& options) {
  return plan_blocks("space_to_depth", space_to_depth_map, x, block, layout, order, options);
}

Plan plan::pixel_shuffle(const TensorSpec& x, int64_t factor, const PlanOptions& options) {
  return plan_pixels("pixel_shuffle", pixel_shuffle_map, x, factor, options);
}

Plan plan::pixel_unshuffle(const TensorSpec& x, int64_t factor, const PlanOptions& options) {
  return plan_pixels("pixel_unshuffle", pixel_unshuffle_map, x, factor, options);
}

Plan plan::channel_shuffle(const TensorSpec& x, int64_t groups, int64_t axis,
                           const PlanOptions& options) {
  constexpr std::string_view kOp = "channel_shuffle";
  return in_call(
      [&] { return text("{} of {}, {} groups on axis {}", kOp, x.shape(), groups, axis); },
      [&] { return plan_map(kOp, x, channel_shuffle_map(x.shape(), groups, axis), options); });
}

Plan plan::reorder_channels(const TensorSpec& weights, const Dims& block, int64_t axis,
                            Order source, Order target, const PlanOptions& options) {
  constexpr std::string_view kOp = "reorder_channels";
  const Dims& shape = weights.shape();
  return in_call([&] { return text("{} of {}, block {} on axis {}", kOp, shape, block, axis); },
                 [&] {
                   const AxisMap map = reorder_channels_map(shape, block, axis, source, target);
                   return plan_map(kOp, weights, map, options);
                 });
}

Tensor depth_to_space(const Tensor& x, const IntOrDims& block, Layout layout, Order order,
                      const Options& options) {
  return execute(plan::depth_to_space(x.spec(), block, layout, order, planning(options)), x,
                 options);
}

Tensor space_to_depth(const Tensor& x, const IntOrDims& block, Layout layout, Order order,
                      const Options& options) {
  return execute(plan::space_to_depth(x.spec(), block, layout, order, planning(options)), x,
                 options);
}

Tensor pixel_shuffle(const Tensor& x, int64_t factor, const Options& options) {
  return execute(plan::pixel_shuffle(x.spec(), factor, planning(options)), x, options);
}

Tensor pixel_unshuffle(const Tensor& x, int64_t factor, const Options& options) {
  return execute(plan::pixel_unshuffle(x.spec(), factor, planning(options)), x, options);
}

Tensor channel_shuffle(const Tensor& x, int64_t groups, int64_t axis, const Options& options) {
  return execute(plan::channel_shuffle(x.spec(), groups, axis, planning(options)), x, options);
}

Tensor reorder_channels(const Tensor& weights, const Dims& block, int64_t axis, Order source,
                        Order target, const Options& options) {
  return execute(
      plan::reorder_channels(weights.spec(), block, axis, source, target, planning(options)),
      weights, options);
}

}  // namespace restride
