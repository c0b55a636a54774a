#include "support/cases.hpp"

#include <algorithm>
#include <cmath>

#include "support/scalar_convert.hpp"

namespace restride::test {
namespace {

// Up to `limit`: any number, a prime, or one at or beside a multiple of a vector's length.
int64_t random_extent(Random& random, int64_t limit) {
  limit = std::max<int64_t>(limit, 2);
  const int64_t any = random.between(2, limit);
  const auto prime = random.pick<int64_t>({2, 3, 5, 7, 13, 31, 61, 67, 127, 131, 257, 1021});
  const int64_t whole = any / 16 * 16;
  const int64_t power = int64_t{1} << std::ilogb(static_cast<double>(any));
  const int64_t extent = random.pick({any, any, prime, whole, whole + 1, whole - 1, power});
  return extent >= 2 && extent <= limit ? extent : any;
}

int64_t root(int64_t count) { return static_cast<int64_t>(std::sqrt(static_cast<double>(count))); }

// Whole rows change places.
Case runs(Random& random, DType dtype, int64_t count) {
  const int64_t run = random_extent(random, random.pick<int64_t>({8, 40, 300, count / 4}));
  const int64_t rows = random_extent(random, root(count / run));
  const Dims shape{rows, random_extent(random, count / run / rows), run};
  return random.one_in(6) ? copy_case(dtype, shape) : permute_case(dtype, shape, {1, 0, 2});
}

Case interleaved_rows(Random& random, DType dtype, int64_t count) {
  const int64_t rows = random.between(2, random.pick({4, 8, 16}));
  const auto outer = random.pick<int64_t>({1, 2, 3, 7});
  const int64_t length = random_extent(random, count / rows / outer);
  const Dims shape = random.one_in(2) ? Dims{outer, rows, length} : Dims{outer, length, rows};
  return permute_case(dtype, shape,
                      random.pick<Dims>({{0, 2, 1}, {0, 2, 1}, {2, 0, 1}, {1, 2, 0}}));
}

Case repeated_permutation(Random& random, DType dtype, int64_t count) {
  Dims shape{0};
  Dims axes{0};
  int64_t period = 1;
  for (const int64_t axis : random.permutation(static_cast<int>(random.between(2, 3)))) {
    shape.push_back(random.between(2, 4));
    axes.push_back(axis + 1);
    period *= shape[shape.size() - 1];
  }
  shape[0] = random_extent(random, count / period);
  return permute_case(dtype, shape, axes);
}

Case image_blocks(Random& random, DType dtype, int64_t count) {
  const auto side = random.pick<int64_t>({2, 2, 2, 3, 4, 8});
  const Dims block{random.one_in(6) ? random.between(1, 4) : side, side};
  const int64_t channels = random.pick({1, 1, 2, 3, 3, 4, 5, 16}) * product(block);
  const int64_t height = random.between(1, 5);
  const int64_t width = random_extent(random, count / channels / height);
  const Layout layout = random.pick({Layout::CHW, Layout::HWC});
  const Order order = random.pick({Order::DCR, Order::CRD});
  const Dims shape =
      layout == Layout::CHW ? Dims{channels, height, width} : Dims{height, width, channels};
  Case forward = depth_to_space_case(dtype, shape, block, layout, order);
  if (random.one_in(2)) return forward;
  return space_to_depth_case(dtype, forward.definition.shape, block, layout, order);
}

Case transpose(Random& random, DType dtype, int64_t count) {
  const auto outer = random.pick<int64_t>({1, 1, 2, 3});
  const int64_t rows = random_extent(random, 2 * root(count / outer));
  const Dims shape{outer, rows, random_extent(random, count / outer / rows)};
  return permute_case(dtype, shape, random.pick<Dims>({{0, 2, 1}, {2, 1, 0}}));
}

Case many_axes(Random& random, DType dtype, int64_t count) {
  const auto rank = static_cast<int>(random.between(3, 7));
  Dims shape;
  for (int left = rank; left > 0; --left) {
    const double even_share = std::pow(static_cast<double>(count), 1.0 / left);
    shape.push_back(random_extent(random, static_cast<int64_t>(even_share * (left > 1 ? 2 : 1))));
    count /= shape[shape.size() - 1];
  }
  return permute_case(dtype, shape, random.permutation(rank));
}

// One pixel's channels reversed, as from BGR to RGB.
Case reversed_channels(Random& random, DType dtype, int64_t count) {
  const int64_t channels = random.between(2, 5);
  const Dims shape{3, random_extent(random, count / channels / 3), channels};
  Case result = permute_case(dtype, shape, random.pick<Dims>({{0, 1, 2}, {2, 0, 1}}));
  Dims strides = result.input.strides;
  strides[0] += random.between(0, 9);
  strides[2] = -strides[2];
  result.input = strided(shape, strides, dtype.size);
  return result;
}

std::vector<float> random_parameters(Random& random, int64_t per_axis, float step) {
  std::vector<float> values(random.pick<int64_t>({0, 1, per_axis, per_axis}));
  for (float& value : values) value = static_cast<float>(random.between(-300, 300)) * step;
  return values;
}

Case plain_case(const DenseCall& call, DType dtype) {
  Case result{call.call, call.definition, dtype, contiguous(call.shapes[0], dtype.size)};
  result.padding = call.padding;
  return result;
}

Case scattered_kernel_case(Random& random, int64_t bytes) {
  const DType dtype = random_dtype(random);
  return scattered(random, kernel_case(random, dtype, bytes));
}

}  // namespace

DType random_dtype(Random& random) {
  if (random.one_in(4)) return DType::opaque(random.between(1, 40));
  return random.pick({uint8, float16, float32, int64});
}

DType random_convertible_dtype(Random& random) {
  return oracle::kSources[random.bits() % oracle::kSources.size()];
}

DType random_result_dtype(Random& random) {
  return oracle::kResults[random.bits() % oracle::kResults.size()];
}

Convert random_convert(Random& random, DType to, const Dims& shape) {
  Convert convert{to};
  int64_t per_axis = 1;
  if (!shape.empty() && !random.one_in(3)) {
    const int64_t axis = random.between(0, shape.size() - 1);
    convert.axis = random.one_in(2) ? axis : axis - shape.size();
    per_axis = shape[axis];
  }
  convert.scale = random_parameters(random, per_axis, random.pick({0.0039F, 0.25F}));
  convert.bias = random_parameters(random, per_axis, random.pick({0.37F, 0.5F}));
  return convert;
}

std::string describe(const Convert& convert) {
  const std::string axis = convert.axis ? " on axis " + std::to_string(*convert.axis) : "";
  return "converted to " + to_string(convert.dtype) + " with " +
         std::to_string(convert.scale.size()) + " scales and " +
         std::to_string(convert.bias.size()) + " biases" + axis;
}

Case depth_to_space_case(DType dtype, const Dims& shape, const Dims& block, Layout layout,
                         Order order) {
  return plain_case(depth_to_space_call(shape, block, layout, order), dtype);
}

Case space_to_depth_case(DType dtype, const Dims& shape, const Dims& block, Layout layout,
                         Order order) {
  return plain_case(space_to_depth_call(shape, block, layout, order), dtype);
}

Case rearrange_case(DType dtype, const oracle::Pattern& pattern) {
  return plain_case(rearrange_call(pattern), dtype);
}

Case permute_case(DType dtype, const Dims& shape, const Dims& axes) {
  return rearrange_case(dtype, oracle::permutation(shape, axes));
}

Case copy_case(DType dtype, const Dims& shape) { return plain_case(copy_call(shape), dtype); }

Case op_case(Random& random, DType dtype) {
  const std::vector<std::string_view> ops = dense_op_names();
  while (true) {
    const std::string_view op = ops[random.bits() % ops.size()];
    if (has_operands(op)) continue;
    const DenseCall call = random_call(random, op, dtype);
    if (call.call.plan && !call.join) return plain_case(call, dtype);
  }
}

Case kernel_case(Random& random, DType dtype, int64_t bytes) {
  const auto kind =
      random.pick({runs, runs, interleaved_rows, interleaved_rows, repeated_permutation,
                   image_blocks, image_blocks, transpose, transpose, many_axes, reversed_channels});
  return kind(random, dtype, bytes / dtype.size);
}

Case scattered(Random& random, Case plain) {
  if (plain.input.strides == contiguous(plain.input.shape, plain.dtype.size).strides) {
    plain.input = random_placement(random, plain.input.shape, plain.dtype.size, Role::Input);
  }
  if (!random.one_in(5)) {
    plain.output =
        random_placement(random, plain.definition.shape, plain.output_dtype().size, Role::Output);
  }
  return plain;
}

Case converted(Random& random, Case plain) {
  const DType to = random_result_dtype(random);
  plain.convert = random_convert(random, to, plain.input.shape);
  return plain;
}

Case any_op(Random& random) { return scattered(random, op_case(random, random_dtype(random))); }

Case any_kernel(Random& random) {
  return scattered_kernel_case(random, random.pick({256, 4 << 10, 32 << 10, 32 << 10}));
}

Case any_large_kernel(Random& random) { return scattered_kernel_case(random, 2 << 20); }

Case any_float32_conversion(Random& random) {
  while (true) {
    Case c = any_conversion(random);
    if (!oracle::computes_in_double(c.dtype, c.output_dtype())) return c;
  }
}

Case any_conversion(Random& random) {
  const DType from = random_convertible_dtype(random);
  const Case plain = random.one_in(3) ? op_case(random, from) : kernel_case(random, from, 8 << 10);
  return scattered(random, converted(random, plain));
}

}  // namespace restride::test
