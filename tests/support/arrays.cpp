#include "support/arrays.hpp"

#include <cstring>

#include "support/scalar_convert.hpp"

namespace restride::test::oracle {
namespace {

Array zeros(DType dtype, const Dims& shape) {
  return {dtype, shape, Bytes(product(shape) * dtype.size)};
}

void store_padding(int64_t value, DType dtype, std::byte* element) {
  if (value == 0) {
    std::memset(element, 0, dtype.size);
  } else if (dtype == int32 || dtype == int64) {
    store_integer(value, dtype, element);
  } else {
    narrow(static_cast<float>(value), dtype, element);
  }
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

void apply(const Definition& definition, int64_t padding, const std::optional<Convert>& convert,
           DType dtype, const Placement& input, const Bytes& source, const Placement& output,
           Bytes& result) {
  Dims in;
  for_each_index(output.shape, [&](const Dims& out) {
    std::byte* to = &result[output.offset_of(out)];
    if (!definition.source(out, in)) {
      return store_padding(padding, convert ? convert->dtype : dtype, to);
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
  Array result = zeros(convert ? convert->dtype : x.dtype, call.definition.shape);
  apply(call.definition, call.padding, convert, x.dtype, x.placement(), x.bytes, result.placement(),
        result.bytes);
  return result;
}

}  // namespace restride::test::oracle
