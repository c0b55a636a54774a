// The ops that add margins or take them away, and roll, which is a margin that wraps.
#include <algorithm>
#include <bit>
#include <functional>

#include "geometry/shape.hpp"
#include "ops/adapt.hpp"
#include "ops/call.hpp"
#include "restride/ops.hpp"
#include "steps/scalar.hpp"

namespace restride {
namespace {

void check_margins(const MarginList& margins, int count, std::string_view name,
                   std::string_view axes) {
  if (margins.size() != count) {
    fail("there are {} pairs of {} for {} {}", margins.size(), name, count, axes);
  }
  for (const auto& [before, after] : margins) {
    if (before < 0 || after < 0) fail("{} may not be negative: [{}, {}]", name, before, after);
  }
}

bool have_same_bits(double a, double b) {
  return std::bit_cast<int64_t>(a) == std::bit_cast<int64_t>(b);
}

// One pixel of a colour. No step makes a constant, so each run of equal numbers is a margin of
// nothing.
Value pixel_of(Value x, const std::vector<double>& colour) {
  for (int axis = 0; axis < x.rank(); ++axis) x = x.slice(axis, 0, 0);
  MarginList margins(x.rank(), {0, 1});
  std::vector<Value> runs;
  for (auto run = colour.begin(); run != colour.end();) {
    const auto next = std::find_if_not(run, colour.end(), std::bind_front(have_same_bits, *run));
    margins.back().after = next - run;
    runs.push_back(x.pad(margins, PadMode::Constant, *run));
    run = next;
  }
  return concatenate(runs, x.rank() - 1);
}

// The margins are broadcast from one pixel, so that x itself is not cut into its channels.
Value pad_with_colour(Value x, const MarginList& margins, const std::vector<double>& colour) {
  if (x.rank() == 0) fail("a list as the value needs a last axis");
  const int last = x.rank() - 1;
  if (x.size(last) != std::ssize(colour)) {
    fail("the value has {} numbers, but the last axis has size {}", colour.size(), x.size(last));
  }
  if (margins[last].before != 0 || margins[last].after != 0) {
    fail("the value has a number for each index of the last axis, which then takes no margin");
  }
  const double first = colour.empty() ? 0 : colour[0];
  if (std::all_of(colour.begin(), colour.end(), std::bind_front(have_same_bits, first))) {
    return x.pad(margins, PadMode::Constant, first);
  }
  const Value pixel = pixel_of(x, colour);
  for (int axis = last - 1; axis >= 0; --axis) {
    const auto margin_of = [&](Size length) {
      Shape shape = x.shape();
      shape[axis] = length;
      return pixel.broadcast(shape);
    };
    std::vector<Value> parts;
    if (!margins[axis].before.is(0)) parts.push_back(margin_of(margins[axis].before));
    parts.push_back(x);
    if (!margins[axis].after.is(0)) parts.push_back(margin_of(margins[axis].after));
    x = concatenate(parts, axis);
  }
  return x;
}

Value pad_with(Value x, const MarginList& margins, const Scalar& value) {
  const auto* colour = std::get_if<std::vector<double>>(&value);
  return colour != nullptr ? pad_with_colour(x, margins, *colour)
                           : x.pad(margins, PadMode::Constant, value);
}

Value pad_steps(Value x, const MarginList& margins, PadMode mode, const Scalar& value) {
  check_margins(margins, x.rank(), "margins", "axes");
  if (mode == PadMode::Constant) return pad_with(x, margins, value);
  if (!is_zero(value)) fail("only the mode constant takes a value");
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool grows = margins[axis].before.value() > 0 || margins[axis].after.value() > 0;
    if (grows && x.extents()[axis] == 0) {
      fail("axis {} is empty, and only the mode constant can extend it", axis);
    }
  }
  return x.pad(margins, mode);
}

Value roll_steps(Value x, const Shape& shifts, const std::optional<Dims>& named) {
  if (!named) {
    const Shape shape = x.shape();
    return roll_steps(x.reshape({product(shape)}), shifts, Dims{0}).reshape(shape);
  }
  // As in NumPy, a lone shift or a lone axis goes with each of the other.
  const Dims& axes = *named;
  if (shifts.size() != axes.size() && shifts.size() != 1 && axes.size() != 1) {
    fail("there are {} shifts for {} axes", shifts.size(), axes.size());
  }
  for (int i = 0; i < (axes.size() == 1 ? shifts.size() : axes.size()); ++i) {
    x = x.roll(normalize_axis(axes[i % axes.size()], x.rank()), shifts[i % shifts.size()]);
  }
  return x;
}

// A margin for each axis of x, from those of its spatial axes.
MarginList all_margins(Value x, const Dims& block, const MarginList& given, std::string_view name) {
  if (x.rank() <= block.size()) {
    fail("the block needs rank {} or more, not {}", block.size() + 1, x.rank());
  }
  if (!given.empty()) check_margins(given, block.size(), name, "spatial axes");
  MarginList margins(x.rank(), {0, 0});
  std::copy(given.begin(), given.end(), margins.begin() + 1);
  return margins;
}

// From the axes of "b h p w q c" to "p q b h w c", for `count` spatial axes.
Axes blocks_first(int count, int rank) {
  Axes order;
  for (int i = 0; i < count; ++i) order.push_back(2 * i + 2);
  order.push_back(0);
  for (int i = 0; i < count; ++i) order.push_back(2 * i + 1);
  for (int axis = count + 1; axis < rank; ++axis) order.push_back(axis + count);
  return order;
}

Value space_to_batch_steps(Value x, const Dims& block, const MarginList& paddings,
                           const Scalar& value) {
  const int64_t volume = block_volume(block);
  const Value padded = pad_with(x, all_margins(x, block, paddings, "paddings"), value);
  Shape batch = padded.shape();
  for (int axis = 1; axis <= block.size(); ++axis) {
    if (batch[axis] % block[axis - 1] != 0) {
      fail("padded size {} of axis {} does not divide by {}", batch[axis], axis, block[axis - 1]);
    }
    batch[axis] = batch[axis] / block[axis - 1];
  }
  Shape split = batch;
  for (int i = 0; i < block.size(); ++i) split.insert(2 * i + 2, block[i]);
  batch[0] = batch[0] * volume;
  return padded.regroup(split, blocks_first(block.size(), x.rank()), batch);
}

Value batch_to_space_steps(Value x, const Dims& block, const MarginList& crops) {
  const int64_t volume = block_volume(block);
  const MarginList margins = all_margins(x, block, crops, "crops");
  Shape space = x.shape();
  if (space[0] % volume != 0) fail("a batch of {} does not divide by {}", space[0], volume);
  space[0] = space[0] / volume;
  Shape split = block;
  split.append(space);
  for (int i = 0; i < block.size(); ++i) space[i + 1] = space[i + 1] * block[i];
  x = x.regroup(split, inverse(blocks_first(block.size(), x.rank())), space);
  for (int axis = 1; axis <= block.size(); ++axis) {
    const auto [before, after] = margins[axis];
    if (before.is(0) && after.is(0)) continue;
    if (space[axis] < before + after) {
      fail("cannot crop {} from axis {} of size {}", before + after, axis, space[axis]);
    }
    x = x.slice(axis, before, space[axis] - after);
  }
  return x;
}

constexpr Parameter kBlock{"block", Type::Block, "One size for each spatial axis"};
constexpr Parameter kValue{
    "value", Type::Element,
    "What fills the margins: a number, or one for each index of the last axis; 0 if left out", ""};

constexpr Op kPad{.name = "pad",
                  .summary = "Add margins around a tensor",
                  .slots = {{{"margins", Type::AxisMargins, "Before and after, for each axis"},
                             {"mode", Type::Name, "constant, edge, reflect, symmetric or wrap",
                              "constant", check_as<PadMode>},
                             kValue}},
                  .call = " by {0} ({1})",
                  .steps = steps_of<pad_steps>};

constexpr Op kRoll{
    .name = "roll",
    .summary = "Shift elements along axes, and bring those that fall off back in at the other end",
    .slots = {{{"shift", Type::OneOrMore, "How far: one number, or one for each axis"},
               {"axes", Type::OneOrMore, "The axes; if left out, the flattened tensor rolls", ""}}},
    .call = " by {0}, axes {1}",
    .steps = steps_of<roll_steps>};

constexpr Op kSpaceToBatch{
    .name = "space_to_batch",
    .summary = "Pad the spatial axes, then move their blocks into the batch",
    .slots = {{kBlock,
               {"paddings", Type::BlockMargins, "Before and after, for each spatial axis", ""},
               kValue}},
    .call = ", block {0}",
    .steps = steps_of<space_to_batch_steps>};

constexpr Op kBatchToSpace{
    .name = "batch_to_space",
    .summary = "Move the batch into blocks of space, then crop",
    .slots = {{kBlock,
               {"crops", Type::BlockMargins, "Before and after, for each spatial axis", ""}}},
    .call = ", block {0}",
    .steps = steps_of<batch_to_space_steps>};

constexpr const Op* kPaddingOps[] = {&kPad, &kRoll, &kSpaceToBatch, &kBatchToSpace};

}  // namespace

Ops padding_ops() { return kPaddingOps; }

Tensor pad(const Tensor& x, const Margins& margins, PadMode mode, const Scalar& value,
           const Options& options) {
  return call_op(kPad, x, with(margins, mode, value), options);
}
Plan plan::pad(const TensorSpec& x, const Margins& margins, PadMode mode, const Scalar& value,
               const PlanOptions& options) {
  return plan_op(kPad, x, with(margins, mode, value), options);
}

Tensor roll(const Tensor& x, const IntOrDims& shift, const OptionalAxes& axes,
            const Options& options) {
  return call_op(kRoll, x, with(shift, axes), options);
}
Plan plan::roll(const TensorSpec& x, const IntOrDims& shift, const OptionalAxes& axes,
                const PlanOptions& options) {
  return plan_op(kRoll, x, with(shift, axes), options);
}

Tensor space_to_batch(const Tensor& x, const Dims& block, const Margins& paddings,
                      const Scalar& value, const Options& options) {
  return call_op(kSpaceToBatch, x, with(block, paddings, value), options);
}
Plan plan::space_to_batch(const TensorSpec& x, const Dims& block, const Margins& paddings,
                          const Scalar& value, const PlanOptions& options) {
  return plan_op(kSpaceToBatch, x, with(block, paddings, value), options);
}

Tensor batch_to_space(const Tensor& x, const Dims& block, const Margins& crops,
                      const Options& options) {
  return call_op(kBatchToSpace, x, with(block, crops), options);
}
Plan plan::batch_to_space(const TensorSpec& x, const Dims& block, const Margins& crops,
                          const PlanOptions& options) {
  return plan_op(kBatchToSpace, x, with(block, crops), options);
}

}  // namespace restride
