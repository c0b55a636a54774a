// The generators of the ops that give several tensors, or take further ones as arguments.
#include "support/arrays.hpp"
#include "support/drafts.hpp"

namespace restride::test {
namespace {

using oracle::Array;
using ListOp = std::function<std::vector<Tensor>(const Tensor&)>;

// The call for any one of the parts.
DenseCall list_call(Draft& x, const char* name, const std::vector<Given>& arguments,
                    const ListOp& op, const std::vector<oracle::Definition>& definitions) {
  std::vector<DenseCall> parts;
  for (int i = 0; i < std::ssize(definitions); ++i) {
    const auto part = [=](const auto& xs, const Options&) { return op(xs[0]).at(i); };
    parts.push_back({.call = bound(name, arguments, part),
                     .shapes = {x.shape},
                     .definition = definitions[i],
                     .part = i});
  }
  DenseCall call = parts[x.random.bits() % parts.size()];
  call.parts = std::move(parts);
  return call;
}

// Multiples of `unit`.
Array any_numbers(Random& random, DType dtype, const Dims& shape, int64_t low, int64_t high,
                  double unit = 1) {
  Array array{dtype, shape, Bytes(product(shape) * dtype.size)};
  for (size_t at = 0; at < array.bytes.size(); at += dtype.size) {
    oracle::narrow(unit * static_cast<double>(random.between(low, high)), dtype, &array.bytes[at]);
  }
  return array;
}

template <class T>
NumberOr<T> number_or(GivenTensor given, const std::vector<T>& inputs) {
  return given.input < 0 ? NumberOr<T>(given.number) : NumberOr<T>(inputs[given.input]);
}

Array numbers_of(GivenTensor given, const std::vector<Array>& inputs) {
  if (given.input >= 0) return inputs[given.input];
  Array one{float64, {}, Bytes(8)};
  oracle::narrow(given.number, float64, one.bytes.data());
  return one;
}

Maybe by_blocks(Draft& x, DType to, bool quantizes) {
  if (std::count(oracle::kSources.begin(), oracle::kSources.end(), x.dtype) == 0) return {};
  x.has_rank(0, 3);
  Random& random = x.random;
  const bool names_block = x.rank() > 0 && !random.one_in(3);
  Dims block;
  Dims counts;
  for (const int64_t size : x.shape) {
    const int64_t all = std::max<int64_t>(size, 1);
    block.push_back(names_block ? random.pick<int64_t>({1, all, random.between(1, all), 32})
                                : random.pick<int64_t>({1, all}));
    counts.push_back((size + block[counts.size()] - 1) / block[counts.size()]);
  }
  std::vector<Array> operands;
  const auto any_argument = [&](DType dtype, int64_t low, double unit) -> GivenTensor {
    if (random.one_in(4)) return {.number = unit * static_cast<double>(random.between(low, 9))};
    operands.push_back(any_numbers(random, dtype, random.one_in(4) ? Dims() : counts, 1, 9, unit));
    return {.input = static_cast<int>(operands.size())};
  };
  const GivenTensor scale = any_argument(random.pick({float32, float32, float16, float64}), 1, 0.3);
  const bool has_zero_point = !random.one_in(3);
  const GivenTensor zero =
      has_zero_point ? any_argument(random.pick({int8, float32}), -3, 1) : GivenTensor();
  const Dims named = names_block ? block : Dims();
  const auto op = quantizes ? quantize : dequantize;
  const auto twin = quantizes ? plan::quantize : plan::dequantize;
  const Call call = bound(
      quantizes ? "quantize" : "dequantize",
      {scale, to_string(to), names_block ? Given(block) : Given(), has_zero_point ? zero : Given()},
      [=](const auto& xs, const Options& o) {
        return op(xs[0], number_or(scale, xs), to, named, number_or(zero, xs), o);
      },
      [=](const auto& xs, const PlanOptions& o) {
        return twin(xs[0], number_or(scale, xs), to, named, number_or(zero, xs), o);
      });
  const auto compute = [=](const Array& elements, const std::vector<Array>& inputs) {
    return oracle::requantize(elements, numbers_of(scale, inputs), numbers_of(zero, inputs), block,
                              to, quantizes);
  };
  return {{.call = call,
           .shapes = {x.shape},
           .definition = oracle::copy(x.shape),
           .operands = operands,
           .compute = compute,
           .computed_dtype = to}};
}

}  // namespace

Maybe any_split(Draft& x) {
  if (!x.has_rank(1, 4)) return {};
  const int place = x.any_axis();
  const int64_t axis = either_way(x.random, place, x.rank());
  const int64_t count = x.random.between(1, 4);
  const bool is_even = x.random.one_in(3) && x.divides(place, count);
  const int64_t size = x.shape[place];
  std::vector<int64_t> sizes;
  std::vector<oracle::Definition> parts;
  for (int64_t start = 0; std::ssize(sizes) < count; start += sizes.back()) {
    const int64_t left = count - std::ssize(sizes);
    const int64_t share = (size - start) / left;
    sizes.push_back(is_even || left == 1
                        ? share
                        : std::clamp(share + x.random.between(-2, 2), {0}, size - start));
    parts.push_back(oracle::slice(x.shape, place, start, start + sizes.back(), 1));
  }
  if (is_even) {
    return list_call(
        x, "split", {Given(), axis, count},
        [=](const Tensor& y) { return split(y, Parts(count), axis); }, parts);
  }
  if (x.random.one_in(2)) sizes[x.random.between(0, count - 1)] = -1;
  return list_call(
      x, "split", {Dims(sizes), axis, Given()},
      [=](const Tensor& y) { return split(y, sizes, axis); }, parts);
}

Maybe any_unstack(Draft& x) {
  if (!x.has_rank(1, 4)) return {};
  const int place = x.any_axis();
  const int64_t axis = either_way(x.random, place, x.rank());
  if (x.is_free) x.shape[place] = std::max<int64_t>(x.shape[place], 1);
  if (x.shape[place] == 0 || x.shape[place] > 20) return {};
  std::vector<oracle::Definition> parts;
  for (int64_t i = 0; i < x.shape[place]; ++i) {
    parts.push_back(oracle::take(x.shape, any_numbers(x.random, int64, {}, i, i), place, false));
  }
  return list_call(
      x, "unstack", {axis}, [=](const Tensor& y) { return unstack(y, axis); }, parts);
}

Maybe any_take(Draft& x) {
  if (!x.has_rank(1, 4)) return {};
  const int place = x.any_axis();
  const int64_t axis = either_way(x.random, place, x.rank());
  const bool fills = x.shape[place] == 0 || x.random.one_in(3);
  const int64_t reach = x.shape[place] + (fills ? 2 : 0);
  const DType dtype = x.random.pick({int8, uint16, int32, int64, int64});
  const Dims shape =
      x.random.one_in(40) ? Dims{0} : x.random.pick<Dims>({{}, {1}, {5}, {23}, {3, 4}});
  const Array indices = any_numbers(x.random, dtype, shape, fills ? -2 : -reach, reach - 1);
  const Scalar padding = x.padding();
  const std::optional<Scalar> fill = fills ? std::optional(padding) : std::nullopt;
  const Call call = bound(
      "take", {GivenTensor{1}, axis, fills ? given(padding) : Given()},
      [=](const auto& xs, const Options& o) { return take(xs[0], xs[1], axis, fill, o); },
      [=](const auto& xs, const PlanOptions& o) {
        return plan::take(xs[0], xs[1], axis, fill, o);
      });
  const auto define = [=, from = x.shape](const std::vector<Array>& inputs) {
    return oracle::take(from, inputs.back(), place, fills);
  };
  return {{.call = call,
           .shapes = {x.shape},
           .definition = define({indices}),
           .padding = padding,
           .operands = {indices},
           .define = define}};
}

Maybe any_quantize(Draft& x) {
  return by_blocks(x, x.random.pick({int8, uint8, int16, int32, float8_e4m3fn, float8_e5m2}), true);
}

Maybe any_dequantize(Draft& x) {
  return by_blocks(x, x.random.pick({float32, float32, float16, bfloat16, float64}), false);
}

}  // namespace restride::test
