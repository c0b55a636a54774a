// Random calls of each dense op.
#include <algorithm>

#include "restride/ops.hpp"
#include "support/cases.hpp"

// Binds an op and its twin in `plan` to the same arguments.
#define RESTRIDE_BIND(name, description, ...)                                                    \
  Call {                                                                                         \
#name " " + std::string(description),                                                        \
        [=](const Tensor& x, const Options& o) { return restride::name(x, __VA_ARGS__, o); }, [= \
    ](const TensorSpec& x, const PlanOptions& o) { return plan::name(x, __VA_ARGS__, o); }       \
  }

namespace restride::test {
namespace {

Case plain_case(Call call, oracle::Definition definition, DType dtype, const Dims& shape) {
  return {std::move(call), std::move(definition), dtype, contiguous(shape, dtype.size)};
}

Dims random_shape(Random& random, int64_t rank) {
  Dims shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(random.between(1, rank > 3 ? 4 : 9));
  if (rank > 0 && random.one_in(25)) shape[random.between(0, rank - 1)] = 0;
  return shape;
}

Dims random_block(Random& random, int64_t rank) {
  const int64_t largest = rank > 2 ? 3 : 4;
  const int64_t common = random.one_in(2) ? random.between(1, largest) : 0;
  Dims block;
  for (int i = 0; i < rank; ++i) block.push_back(common > 0 ? common : random.between(1, largest));
  return block;
}

Order random_order(Random& random) { return random.pick({Order::DCR, Order::CRD}); }

// The axis, as often counted from the end as from the start.
int64_t either_way(Random& random, int64_t axis, int rank) {
  return random.one_in(2) ? axis : axis - rank;
}

// A uniform block as one number, and any other as a list.
IntOrDims block_argument(const Dims& block) {
  if (std::count(block.begin(), block.end(), block[0]) == block.size()) return block[0];
  return block;
}

std::string block_text(const Dims& block, Layout layout, Order order) {
  return to_string(block) + " " + std::string(to_string(layout)) + " " +
         std::string(to_string(order));
}

Case depth_case(Random& random, Op op, DType dtype) {
  const auto layout = static_cast<Layout>(random.between(0, static_cast<int>(Layout::DHWC)));
  const std::string_view axes = to_string(layout);
  Dims shape = random_shape(random, std::ssize(axes));
  const Dims block = random_block(random, shape.size() - (axes[0] == 'N' ? 2 : 1));
  shape[static_cast<int>(axes.find('C'))] *= product(block);
  const Order order = random_order(random);
  Case forward = depth_to_space_case(dtype, shape, block, layout, order);
  if (op == Op::DepthToSpace) return forward;
  return space_to_depth_case(dtype, forward.definition.shape, block, layout, order);
}

Case pixel_case(Random& random, Op op, DType dtype) {
  Dims shape = random_shape(random, random.between(3, 5));
  const int64_t factor = random.between(1, 4);
  const std::string axes = std::string(shape.size() - 3, 'N') + "CHW";
  shape[shape.size() - 3] *= factor * factor;
  const auto forward = oracle::depth_to_space(shape, {factor, factor}, axes, Order::CRD);
  if (op == Op::PixelShuffle) {
    return plain_case(RESTRIDE_BIND(pixel_shuffle, std::to_string(factor), factor), forward, dtype,
                      shape);
  }
  return plain_case(RESTRIDE_BIND(pixel_unshuffle, std::to_string(factor), factor),
                    oracle::space_to_depth(forward.shape, {factor, factor}, axes, Order::CRD),
                    dtype, forward.shape);
}

Case channel_case(Random& random, Op op, DType dtype) {
  Dims shape = random_shape(random, random.between(1, 4));
  const auto place = static_cast<int>(random.between(0, shape.size() - 1));
  const int64_t axis = either_way(random, place, shape.size());
  const Dims block = random_block(random, random.between(1, 3));
  const int64_t groups = product(block);
  shape[place] *= groups;
  const std::string text = to_string(block) + " on axis " + std::to_string(axis);
  if (op == Op::ChannelShuffle) {
    return plain_case(RESTRIDE_BIND(channel_shuffle, text, groups, axis),
                      oracle::channel_shuffle(shape, groups, place), dtype, shape);
  }
  const Order source = random_order(random);
  const Order target = random_order(random);
  return plain_case(RESTRIDE_BIND(reorder_channels, text, block, axis, source, target),
                    oracle::reorder_channels(shape, block, place, source, target), dtype, shape);
}

Case batch_case(Random& random, Op op, DType dtype) {
  const Dims block = random_block(random, random.between(1, 3));
  const Dims shape = random_shape(random, 1 + block.size() + random.between(0, 1));
  std::string text = to_string(block) + " with margins";
  Margins margins;
  for (int i = 0; i < block.size(); ++i) {
    const auto before = random.pick<int64_t>({0, 0, 1, 2, 5});
    const int64_t missing = (block[i] - (before + shape[1 + i]) % block[i]) % block[i];
    margins.push_back({before, missing + (random.one_in(4) ? block[i] : 0)});
    text += " " + to_string(Dims(margins.back()));
  }
  const auto forward = oracle::space_to_batch(shape, block, margins);
  if (op == Op::BatchToSpace) {
    return plain_case(RESTRIDE_BIND(batch_to_space, text, block, margins),
                      oracle::batch_to_space(forward.shape, block, margins), dtype, forward.shape);
  }
  const bool has_numbers = dtype.kind != DType::Kind::Opaque;
  const int64_t padding = has_numbers ? random.pick({0, 1, 77}) : 0;
  Case result = plain_case(RESTRIDE_BIND(space_to_batch, text, block, margins, padding), forward,
                           dtype, shape);
  result.padding = padding;
  return result;
}

Case reshape_case(Random& random, DType dtype) {
  const auto pattern = random_pattern(random, random_shape(random, random.between(0, 5)));
  const Dims shape = pattern.shape_of(pattern.left);
  const Dims new_shape = pattern.shape_of(pattern.right);
  Dims asked = new_shape;
  if (!asked.empty() && product(asked) > 0 && random.one_in(2)) {
    asked[random.between(0, asked.size() - 1)] = -1;
  }
  return plain_case(RESTRIDE_BIND(reshape, to_string(asked), asked),
                    oracle::reshape(shape, new_shape), dtype, shape);
}

Case flatten_case(Random& random, DType dtype) {
  const Dims shape = random_shape(random, random.between(1, 5));
  const int64_t first = random.between(0, shape.size() - 1);
  const int64_t last = random.between(first, shape.size() - 1);
  Dims new_shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axis <= first || axis > last) new_shape.push_back(1);
    new_shape[new_shape.size() - 1] *= shape[axis];
  }
  const int64_t start = either_way(random, first, shape.size());
  const int64_t end = either_way(random, last, shape.size());
  return plain_case(RESTRIDE_BIND(flatten, to_string(Dims{start, end}), start, end),
                    oracle::reshape(shape, new_shape), dtype, shape);
}

}  // namespace

Case depth_to_space_case(DType dtype, const Dims& shape, const Dims& block, Layout layout,
                         Order order) {
  return plain_case(RESTRIDE_BIND(depth_to_space, block_text(block, layout, order),
                                  block_argument(block), layout, order),
                    oracle::depth_to_space(shape, block, to_string(layout), order), dtype, shape);
}

Case space_to_depth_case(DType dtype, const Dims& shape, const Dims& block, Layout layout,
                         Order order) {
  return plain_case(RESTRIDE_BIND(space_to_depth, block_text(block, layout, order),
                                  block_argument(block), layout, order),
                    oracle::space_to_depth(shape, block, to_string(layout), order), dtype, shape);
}

Case rearrange_case(DType dtype, const oracle::Pattern& pattern) {
  const WrittenPattern written = write(pattern);
  const std::string text = "'" + written.text + "' with extents " + to_string(pattern.extents);
  return plain_case(RESTRIDE_BIND(rearrange, text, written.text, written.sizes),
                    oracle::rearrange(pattern), dtype, pattern.shape_of(pattern.left));
}

Case permute_case(DType dtype, const Dims& shape, const Dims& axes) {
  oracle::Pattern pattern{shape, {}, {}};
  for (int axis = 0; axis < shape.size(); ++axis) {
    pattern.left.push_back({axis});
    pattern.right.push_back({axes[axis]});
  }
  return rearrange_case(dtype, pattern);
}

Case copy_case(DType dtype, const Dims& shape) {
  const auto same_place = [](const Dims& out, Dims& in) {
    in = out;
    return true;
  };
  return plain_case({"copy", restride::copy, plan::copy}, {shape, same_place}, dtype, shape);
}

Case op_case(Random& random, Op op, DType dtype) {
  switch (op) {
    case Op::DepthToSpace:
    case Op::SpaceToDepth:
      return depth_case(random, op, dtype);
    case Op::PixelShuffle:
    case Op::PixelUnshuffle:
      return pixel_case(random, op, dtype);
    case Op::ChannelShuffle:
    case Op::ReorderChannels:
      return channel_case(random, op, dtype);
    case Op::SpaceToBatch:
    case Op::BatchToSpace:
      return batch_case(random, op, dtype);
    case Op::Rearrange:
      return rearrange_case(dtype,
                            random_pattern(random, random_shape(random, random.between(0, 7))));
    case Op::Reshape:
      return reshape_case(random, dtype);
    case Op::Flatten:
      return flatten_case(random, dtype);
    case Op::Copy:
      break;
  }
  return copy_case(dtype, random_shape(random, random.between(0, 5)));
}

}  // namespace restride::test
