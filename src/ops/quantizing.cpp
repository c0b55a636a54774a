// ONNX's QuantizeLinear and DequantizeLinear: a conversion with a scale for each block.
#include <cmath>

#include "geometry/shape.hpp"
#include "ops/adapt.hpp"
#include "ops/call.hpp"
#include "restride/ops.hpp"
#include "steps/conversion.hpp"

namespace restride {
namespace {

// The scale and the zero point, where they are tensors.
using BlockValues = std::array<std::optional<Value>, 2>;

// A scale or a zero point with a size for each axis of x: its number of blocks, or else all ones.
Value per_block(Value given, std::string_view name, Value x, const Dims& block, bool is_inferred) {
  check_convertible(given.dtype(), float32);
  if (element_count(given.extents()) == 1) return given.reshape(Shape(x.rank(), 1));
  if (is_inferred && given.rank() != x.rank()) {
    fail("the {} has shape {}, but without a block it needs {} axes, each of x's size or 1", name,
         Dims(given.extents()), x.rank());
  }
  Extents counts;
  for (int axis = 0; axis < x.rank(); ++axis) {
    // An inferred block that spans its axis does so at any size.
    const bool spans = is_inferred && given.extents()[axis] == 1;
    counts.push_back(ceil_div(spans ? x.extents()[axis] : x.size(axis).fixed(), block[axis]));
  }
  if (given.extents() == counts) return given;
  fail("the {} has shape {}, but blocks of {} need one number or {}", name, Dims(given.extents()),
       block, Dims(counts));
}

// Without a block, a tensor of x's rank has a number for each index of an axis or one for all.
Dims block_of(Value x, const std::optional<Dims>& given, const BlockValues& values) {
  if (given && given->size() != x.rank()) {
    fail("the block has {} sizes for {} axes", given->size(), x.rank());
  }
  if (given) {
    if (!given->empty()) block_volume(*given);
    return *given;
  }
  Dims block;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto varies = [&](const std::optional<Value>& value) {
      return value && value->rank() == x.rank() && value->extents()[axis] != 1;
    };
    block.push_back(
        varies(values[0]) || varies(values[1]) ? 1 : std::max<int64_t>(x.extents()[axis], 1));
  }
  return block;
}

Value split_axis(Value x, int axis, int64_t inner) {
  Shape shape = x.shape();
  shape[axis] = shape[axis] / inner;
  shape.insert(axis + 1, inner);
  return x.reshape(shape);
}

// Splits the axes up to `axis` into blocks, until the tensors' sizes are each x's or 1.
Value convert_blocks(Value x, const BlockValues& values, const Dims& block, int axis,
                     const step::Convert& convert) {
  if (axis < 0) {
    NodeIds operands{x.id()};
    for (const auto& value : values) {
      if (value) operands.push_back(value->id());
    }
    return x.chain().add(Step(convert), operands, convert.dtype, Extents(x.extents()));
  }
  const auto varies = [&](const auto& value) { return value && value->extents()[axis] != 1; };
  if (block[axis] == 1 || !(varies(values[0]) || varies(values[1]))) {
    return convert_blocks(x, values, block, axis - 1, convert);
  }
  const int64_t size = x.extents()[axis];
  const int64_t whole_blocks = size / block[axis];
  std::vector<Value> parts;
  const auto add_part = [&](int64_t first, int64_t count, int64_t length) {
    BlockValues own = values;
    for (auto& value : own) {
      if (varies(value)) value = value->slice(axis, first, first + count);
      if (value) value = split_axis(*value, axis, 1);
    }
    const Value part = x.slice(axis, first * block[axis], first * block[axis] + count * length);
    const Value blocks =
        convert_blocks(split_axis(part, axis, length), own, block, axis - 1, convert);
    parts.push_back(blocks.reshape(part.shape()));
  };
  add_part(0, whole_blocks, block[axis]);
  if (size % block[axis] != 0) add_part(whole_blocks, 1, size % block[axis]);
  return concatenate(parts, axis);
}

Value convert_by_blocks(Values inputs, Formula formula, const TensorArgument& scale, DType dtype,
                        const std::optional<Dims>& given_block, const TensorArgument& zero_point) {
  const Value x = inputs[0];
  check_convertible(x.dtype(), dtype);
  if (scale.constant != nullptr || zero_point.constant != nullptr) {
    fail("a scale or a zero point that is a tensor must be an input");
  }
  step::Convert convert{dtype, formula, {}, {}, -1, scale.input >= 0, zero_point.input >= 0};
  if (!convert.takes_scale) convert.scale = {scale.number};
  if (!convert.takes_bias && zero_point.number != 0) convert.bias = {zero_point.number};
  // That is the same, and more kernels know it.
  if (formula == Formula::Dequantize && !convert.takes_bias && convert.bias.empty()) {
    convert.formula = Formula::Multiply;
  }
  BlockValues values;
  if (convert.takes_scale) values[0] = inputs[scale.input];
  if (convert.takes_bias) values[1] = inputs[zero_point.input];
  const Dims block = block_of(x, given_block, values);
  if (values[0]) values[0] = per_block(*values[0], "scale", x, block, !given_block);
  if (values[1]) values[1] = per_block(*values[1], "zero point", x, block, !given_block);
  return convert_blocks(x, values, block, x.rank() - 1, convert);
}

bool is_float8(DType dtype) { return dtype == float8_e4m3fn || dtype == float8_e5m2; }

Value quantize_steps(Values inputs, const TensorArgument& scale, DType dtype,
                     const std::optional<Dims>& block, const TensorArgument& zero_point) {
  if (!is_integer(dtype) && !is_float8(dtype)) fail("{} is neither an integer nor a float8", dtype);
  if (is_integer(dtype) && zero_point.number != std::trunc(zero_point.number)) {
    fail("the zero point {} is no whole number", zero_point.number);
  }
  const Formula formula = is_integer(dtype) ? Formula::Quantize : Formula::Divide;
  return convert_by_blocks(inputs, formula, scale, dtype, block, zero_point);
}

Value dequantize_steps(Values inputs, const TensorArgument& scale, DType dtype,
                       const std::optional<Dims>& block, const TensorArgument& zero_point) {
  if (is_integer(dtype)) fail("{} is no float", dtype);
  return convert_by_blocks(inputs, Formula::Dequantize, scale, dtype, block, zero_point);
}

constexpr std::array<Parameter, kMaxParameters> kQuantizingParameters{{
    {"scale", Type::Tensor, "One number, or a tensor with one for each block"},
    {"dtype", Type::Name, "The result's dtype", {}, check_as<DType>},
    {.name = "block",
     .type = Type::Block,
     .help = "A size for each axis; the last block of an axis may be short",
     .default_text = "",
     .if_bare =
         "a block of {0} does not say which axes it spans; give a list with a size for each axis"},
    {"zero_point", Type::Tensor, "As the scale; 0 if left out", ""},
}};

constexpr Op kQuantize{.name = "quantize",
                       .summary = "Divide by a scale, round, add a zero point and saturate",
                       .slots = kQuantizingParameters,
                       .call = " to {1}, block {2}",
                       .steps = steps_of<quantize_steps>};

constexpr Op kDequantize{.name = "dequantize",
                         .summary = "Subtract a zero point, and multiply by a scale",
                         .slots = kQuantizingParameters,
                         .call = " to {1}, block {2}",
                         .steps = steps_of<dequantize_steps>};

// Calls `use` with the inputs and the arguments of either op. T is Tensor or TensorSpec.
template <class T, class Use>
auto with_call(const T& x, const NumberOr<T>& scale, DType dtype, const Dims& block,
               const NumberOr<T>& zero_point, const Use& use) {
  int count = 1;
  const auto argument = [&](const NumberOr<T>& given) {
    return given.tensor ? TensorArgument{.input = count++} : TensorArgument{.number = given.number};
  };
  const std::string name = to_string(dtype);
  const std::array<Argument, 4> arguments{argument(scale), std::string_view(name),
                                          block.empty() ? Argument() : to_argument(block),
                                          argument(zero_point)};
  const T& last = zero_point.tensor ? *zero_point.tensor : x;
  const T inputs[] = {x, scale.tensor ? *scale.tensor : last, last};
  return use(Inputs<T>({inputs, static_cast<size_t>(count)}, false), arguments);
}

constexpr const Op* kQuantizingOps[] = {&kQuantize, &kDequantize};

}  // namespace

Ops quantizing_ops() { return kQuantizingOps; }

Tensor quantize(const Tensor& x, const NumberOr<Tensor>& scale, DType dtype, const Dims& block,
                const NumberOr<Tensor>& zero_point, const Options& options) {
  return with_call(x, scale, dtype, block, zero_point, [&](auto inputs, Arguments arguments) {
    return call_op(kQuantize, inputs, arguments, options);
  });
}
Plan plan::quantize(const TensorSpec& x, const NumberOr<TensorSpec>& scale, DType dtype,
                    const Dims& block, const NumberOr<TensorSpec>& zero_point,
                    const PlanOptions& options) {
  return with_call(x, scale, dtype, block, zero_point, [&](auto inputs, Arguments arguments) {
    return plan_op(kQuantize, inputs, arguments, options);
  });
}

Tensor dequantize(const Tensor& x, const NumberOr<Tensor>& scale, DType dtype, const Dims& block,
                  const NumberOr<Tensor>& zero_point, const Options& options) {
  return with_call(x, scale, dtype, block, zero_point, [&](auto inputs, Arguments arguments) {
    return call_op(kDequantize, inputs, arguments, options);
  });
}
Plan plan::dequantize(const TensorSpec& x, const NumberOr<TensorSpec>& scale, DType dtype,
                      const Dims& block, const NumberOr<TensorSpec>& zero_point,
                      const PlanOptions& options) {
  return with_call(x, scale, dtype, block, zero_point, [&](auto inputs, Arguments arguments) {
    return plan_op(kDequantize, inputs, arguments, options);
  });
}

}  // namespace restride
