#include "support/operand_cases.hpp"

#include <cmath>
#include <cstring>
#include <functional>

#include "restride/restride.hpp"
#include "support/buffer.hpp"
#include "support/placement.hpp"
#include "support/scalar_convert.hpp"

namespace restride::test {
namespace {

using TensorList = std::vector<Tensor>;
using Move = std::function<Tensor(const Tensor&)>;

std::byte* element_of(const Tensor& x, const Dims& index) {
  std::byte* at = x.address().pointer();
  for (int axis = 0; axis < index.size(); ++axis) at += index[axis] * x.byte_strides()[axis];
  return at;
}

Tensor filled(DType dtype, const Dims& shape, const std::function<double(const Dims&)>& value) {
  Tensor x = Tensor::empty(dtype, shape);
  for_each_index(shape,
                 [&](const Dims& at) { oracle::narrow(value(at), dtype, element_of(x, at)); });
  return x;
}

Tensor any_numbers(Random& random, DType dtype, const Dims& shape, int low, int high, double unit) {
  return filled(dtype, shape,
                [&](const Dims&) { return unit * static_cast<double>(random.between(low, high)); });
}

Tensor any_data(Random& random, DType dtype) {
  Dims shape;
  for (int64_t rank = random.between(1, 3); shape.size() < rank;)
    shape.push_back(random.between(1, 9));
  if (!random.one_in(3)) shape[random.between(0, shape.size() - 1)] = random.between(20, 300);
  return any_numbers(random, dtype, shape, -200, 400, 0.5);
}

// A move whose meaning other tests establish. It suits any rank from 1.
Move any_move(Random& random, bool may_convert) {
  const int64_t kind = random.between(0, may_convert ? 7 : 6);
  const int64_t number = random.between(0, 11);
  return [=](const Tensor& x) {
    if (x.rank() == 0) return x;
    const int64_t axis = number % x.rank();
    Margins margins(x.rank(), {0, 0});
    margins[axis] = {number % 3, 1};
    if (kind == 0) return rearrange(x, "a ... -> ... a");
    if (kind == 1) return flip(x, axis);
    if (kind == 2) return pad(x, margins, PadMode::Constant, int64_t{3});
    if (kind == 3) return stack({x, flip(x)}, -1);
    if (kind == 4) return slice(x, axis, {}, {}, 2);
    return kind == 7 ? copy(x, {.convert = Convert{float32, {0.25}, {1}}}) : x;
  };
}

bool are_equal(const Tensor& actual, const Tensor& expected) {
  bool same = actual.shape() == expected.shape() && actual.dtype() == expected.dtype();
  for_each_index(expected.shape(), [&](const Dims& at) {
    same = same &&
           std::memcmp(element_of(actual, at), element_of(expected, at), actual.dtype().size) == 0;
  });
  return same;
}

std::string check_fused(const TensorList& inputs,
                        const std::function<plan::Results(const TensorList&)>& chain,
                        const TensorList& expected, const Device& device, std::string_view kernel) {
  std::vector<TensorSpec> specs;
  for (const Tensor& x : inputs) specs.push_back(x.spec());
  Plan fused;
  try {
    fused = plan::fuse(specs, chain, {.kernel = kernel});
  } catch (const Error& error) {
    const bool was_declined = std::strstr(error.what(), ", and not this plan: ") != nullptr;
    return was_declined ? "" : error.what();
  }
  TensorList outs;
  for (const TensorSpec& spec : fused.outputs())
    outs.push_back(Tensor::empty(spec.dtype(), spec.shape(), device));
  fused.run(inputs, outs);
  bool same = outs.size() == expected.size();
  for (size_t i = 0; same && i < outs.size(); ++i)
    same = are_equal(outs[i].to(host()), expected[i]);
  return same ? "" : "a wrong result from " + fused.explain();
}

Tensor taken(const Tensor& x, const Tensor& indices, int axis, bool has_fill) {
  Dims shape;
  for (int a = 0; a < x.rank(); ++a) {
    for (const int64_t size : a == axis ? indices.shape() : Dims{x.shape()[a]})
      shape.push_back(size);
  }
  return filled(x.dtype(), shape, [&](const Dims& at) {
    const Dims place = std::span(at.begin() + axis, indices.rank());
    auto index = static_cast<int64_t>(oracle::widen(element_of(indices, place), indices.dtype()));
    if (has_fill && (index < 0 || index >= x.shape()[axis])) return 7.0;
    Dims from = std::span(at.begin(), axis);
    from.push_back(index < 0 ? index + x.shape()[axis] : index);
    for (int a = axis + indices.rank(); a < at.size(); ++a) from.push_back(at[a]);
    return oracle::widen(element_of(x, from), x.dtype());
  });
}

template <class T>
double requantized(double element, double scale, double zero_point, bool quantizes, DType to) {
  const volatile auto x = static_cast<T>(element);
  if (!quantizes) return (x - static_cast<T>(zero_point)) * static_cast<T>(scale);
  const T quotient = x / static_cast<T>(scale);
  const bool is_float8 = to == float8_e4m3fn || to == float8_e5m2;
  return (is_float8 ? quotient : std::nearbyint(quotient)) + static_cast<T>(zero_point);
}

}  // namespace

std::string check_random_split(Random& random, const Device& device, std::string_view kernel) {
  const Tensor input = any_data(random, random.pick({uint8, float16, float32, int64}));
  const Move before = any_move(random, true);
  const Move after = any_move(random, false);
  const Tensor x = before(input);
  const int64_t axis = random.between(0, x.rank() - 1);
  std::vector<int64_t> sizes;
  TensorList expected;
  for (int64_t start = 0, size = x.shape()[axis]; start < size; start += sizes.back()) {
    sizes.push_back(random.between(0, size - start));
    expected.push_back(after(slice(x, axis, start, start + sizes.back())));
  }
  const auto chain = [&](const TensorList& xs) {
    TensorList parts = split(before(xs[0]), sizes, axis);
    for (Tensor& part : parts) part = after(part);
    return parts;
  };
  return check_fused({input.to(device)}, chain, expected, device, kernel);
}

std::string check_random_take(Random& random, const Device& device, std::string_view kernel) {
  const Tensor input = any_data(random, random.pick({uint8, float16, float32, int64}));
  const Move before = any_move(random, true);
  const Move after = any_move(random, true);
  const Tensor x = before(input);
  const auto axis = static_cast<int>(random.between(0, x.rank() - 1));
  const bool has_fill = random.one_in(3);
  const int reach = static_cast<int>(std::min<int64_t>(x.shape()[axis], 120)) + (has_fill ? 2 : 0);
  const Dims shape = random.pick<Dims>({{}, {1}, {5}, {23}, {3, 4}});
  const Tensor indices =
      any_numbers(random, random.pick({int8, int32, int64}), shape, -reach, reach - 1, 1);
  const bool flips = random.one_in(3);
  const bool are_constant = random.one_in(4);
  const auto chain = [&](const TensorList& xs) {
    const Tensor& given = are_constant ? indices : xs[1];
    const auto fill = has_fill ? std::optional<Scalar>(int64_t{7}) : std::nullopt;
    return after(take(before(xs[0]), flips ? flip(given) : given, axis, fill));
  };
  const Tensor expected = after(taken(x, flips ? flip(indices) : indices, axis, has_fill));
  return check_fused({input.to(device), indices.to(random.one_in(2) ? device : host())}, chain,
                     {expected}, device, kernel);
}

std::string check_random_quantizing(Random& random, const Device& device, std::string_view kernel) {
  const bool quantizes = random.one_in(2);
  const DType narrow = random.pick({int8, uint8, int16, int32, float8_e4m3fn, float8_e5m2});
  const DType wide = random.pick({float32, float32, float16, bfloat16, float64});
  const DType to = quantizes ? narrow : wide;
  const Tensor input = any_data(random, quantizes ? wide : narrow);
  const Move before = any_move(random, false);
  const Move after = any_move(random, false);
  const Tensor x = before(input);
  Dims block;
  Dims counts;
  for (const int64_t size : x.shape()) {
    block.push_back(random.pick<int64_t>({1, size, random.between(1, size), 32}));
    counts.push_back((size + block[counts.size()] - 1) / block[counts.size()]);
  }
  const auto operand = [&](DType dtype, double unit) {
    return any_numbers(random, dtype, random.one_in(3) ? Dims() : counts, 1, 9, unit);
  };
  const TensorList given{operand(random.pick({float32, float32, bfloat16}), 0.3),
                         operand(random.pick({int8, float32}), 1)};
  const int64_t as_numbers = random.between(0, 3);
  const bool flips = random.one_in(3);
  const auto number = [&](int which, const Dims& at) {
    Dims place;
    for (int a = 0; a < given[which].rank(); ++a) place.push_back(at[a] / block[a]);
    const Tensor source = which == 0 && flips ? flip(given[0]) : given[which];
    return oracle::widen(element_of(source, place), source.dtype());
  };
  const auto chain = [&](const TensorList& xs) {
    const auto argument = [&](int which, const Tensor& tensor) {
      const bool is_number = tensor.rank() == 0 && (as_numbers >> which & 1) != 0;
      return is_number ? NumberOr<Tensor>(
                             oracle::widen(element_of(given[which], {}), given[which].dtype()))
                       : NumberOr(tensor);
    };
    return after((quantizes ? quantize : dequantize)(before(xs[0]),
                                                     argument(0, flips ? flip(xs[1]) : xs[1]), to,
                                                     block, argument(1, xs[2]), {}));
  };
  const auto formula =
      oracle::computes_in_double(x.dtype(), to) ? requantized<double> : requantized<float>;
  const Tensor expected = filled(to, x.shape(), [&](const Dims& at) {
    return formula(oracle::widen(element_of(x, at), x.dtype()), number(0, at), number(1, at),
                   quantizes, to);
  });
  return check_fused({input.to(device), given[0].to(device), given[1].to(device)}, chain,
                     {after(expected)}, device, kernel);
}

}  // namespace restride::test
