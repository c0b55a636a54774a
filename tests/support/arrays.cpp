#include "support/arrays.hpp"

#include <cmath>
#include <cstring>

#include "support/scalar_convert.hpp"

namespace restride::test::oracle {
namespace {

Array zeros(DType dtype, const Dims& shape) {
  return {dtype, shape, Bytes(product(shape) * dtype.size)};
}

void store_padding(const Scalar& padding, const Dims& at, DType dtype, std::byte* element) {
  const auto* colour = std::get_if<std::vector<double>>(&padding);
  const double value = colour != nullptr ? colour->at(at[at.size() - 1])
                                         : static_cast<double>(std::get<int64_t>(padding));
  std::memset(element, 0, dtype.size);
  if (value != 0) narrow(value, dtype, element);
}

template <class T>
double requantized(double element, double scale, double zero_point, DType to, bool quantizes) {
  volatile auto x = static_cast<T>(element);  // No compiler fuses across a volatile store.
  x = quantizes ? x / static_cast<T>(scale) : x - static_cast<T>(zero_point);
  if (!quantizes) return x * static_cast<T>(scale);
  if (to != float8_e4m3fn && to != float8_e5m2) x = std::nearbyint(x);
  return zero_point == 0 ? x : x + static_cast<T>(zero_point);
}

Array joined(const Join& join, const std::vector<Array>& parts) {
  Array whole = zeros(parts[0].dtype, join.shape);
  const int64_t size = whole.dtype.size;
  std::byte* to = whole.bytes.data();
  Dims in;
  for_each_index(whole.shape, [&](const Dims& out) {
    const Array& part = parts[join.source(out, in)];
    std::memcpy(to, &part.bytes[part.placement().offset_of(in)], size);
    to += size;
  });
  return whole;
}

}  // namespace

double Array::at(const Dims& index) const {
  return widen(&bytes[placement().offset_of(index)], dtype);
}

void store_integer(int64_t value, DType dtype, std::byte* element) {
  const auto low = static_cast<int32_t>(value);
  std::memcpy(element, dtype.size == 4 ? static_cast<const void*>(&low) : &value, dtype.size);
}

Array gather(DType dtype, const Placement& placement, const Bytes& buffer) {
  Array array = zeros(dtype, placement.shape);
  apply(copy(array.shape), 0, {}, dtype, placement, buffer, array.placement(), array.bytes);
  return array;
}

void scatter(const Array& array, const Placement& placement, Bytes& buffer) {
  apply(copy(array.shape), 0, {}, array.dtype, array.placement(), array.bytes, placement, buffer);
}

void apply(const Definition& definition, const Scalar& padding,
           const std::optional<Convert>& convert, DType dtype, const Placement& input,
           const Bytes& source, const Placement& output, Bytes& result) {
  Dims in;
  for_each_index(output.shape, [&](const Dims& out) {
    std::byte* to = &result[output.offset_of(out)];
    if (!definition.source(out, in)) {
      return store_padding(padding, out, convert ? convert->dtype : dtype, to);
    }
    const std::byte* from = &source[input.offset_of(in)];
    if (convert) {
      oracle::convert(*convert, in, dtype, from, to);
    } else {
      std::memcpy(to, from, dtype.size);
    }
  });
}

Array apply(const DenseCall& call, const std::vector<Array>& inputs,
            const std::optional<Convert>& convert) {
  const Array x = call.join ? joined(*call.join, inputs) : inputs[0];
  const Definition definition = call.define ? call.define(inputs) : call.definition;
  Array result = zeros(convert ? convert->dtype : x.dtype, definition.shape);
  apply(definition, call.padding, convert, x.dtype, x.placement(), x.bytes, result.placement(),
        result.bytes);
  return call.compute ? call.compute(result, inputs) : result;
}

Array requantize(const Array& x, const Array& scale, const Array& zero_point, const Dims& block,
                 DType to, bool quantizes) {
  const auto formula = computes_in_double(x.dtype, to) ? requantized<double> : requantized<float>;
  Array result = zeros(to, x.shape);
  std::byte* element = result.bytes.data();
  for_each_index(x.shape, [&](const Dims& at) {
    const auto number_of = [&](const Array& numbers) {
      Dims place;
      for (int axis = 0; axis < numbers.shape.size(); ++axis)
        place.push_back(at[axis] / block[axis]);
      return numbers.at(place);
    };
    narrow(formula(x.at(at), number_of(scale), number_of(zero_point), to, quantizes), to, element);
    element += to.size;
  });
  return result;
}

}  // namespace restride::test::oracle
