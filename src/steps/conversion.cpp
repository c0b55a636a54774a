#include "steps/conversion.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "base/numbers.hpp"
#include "geometry/shape.hpp"

namespace restride {
namespace {

void check_types(DType from, DType to) {
  if (SourceTypes::index_of(from) < 0) {
    fail("cannot convert from {}; the types are {}, in the machine's byte order", from,
         source_type_names());
  }
  if (ResultTypes::index_of(to) < 0) {
    fail("cannot convert to {}; the types are {}, in the machine's byte order", to,
         result_type_names());
  }
  if (is_wider_than_float32(from) && is_wider_than_float32(to)) {
    fail(
        "cannot convert from {} to {}: a conversion computes in float32, which would lose digits "
        "that both types have",
        from, to);
  }
}

void check_length(const std::vector<float>& values, std::string_view name, const Dims& shape,
                  int axis) {
  if (values.size() <= 1) return;
  if (axis < 0) fail("the {} has {} numbers, so it needs an axis", name, values.size());
  if (static_cast<int64_t>(values.size()) != shape[axis]) {
    fail("the {} has {} numbers, but axis {} has size {}", name, values.size(), axis, shape[axis]);
  }
}

// Adding -0 keeps the sign of either zero; adding +0 would not.
constexpr float kNoBias = -0.0F;

float number_at(const std::vector<float>& numbers, int64_t index, float absent) {
  return numbers.empty() ? absent : numbers[numbers.size() > 1 ? index : 0];
}

}  // namespace

int check_convert(const Convert& convert, DType from, const Dims& shape) {
  check_types(from, convert.dtype);
  const int axis = convert.axis ? normalize_axis(*convert.axis, shape.size()) : -1;
  check_length(convert.scale, "scale", shape, axis);
  check_length(convert.bias, "bias", shape, axis);
  return std::max(convert.scale.size(), convert.bias.size()) > 1 ? axis : -1;
}

Conversion conversion_of(const step::Convert& convert, DType from, int64_t begin, int64_t end) {
  Conversion conversion{from, convert.dtype, {}, {}};
  if (convert.scale.empty() && convert.bias.empty()) return conversion;
  for (int64_t index = begin; index < end; ++index) {
    conversion.scale.push_back(number_at(convert.scale, index, 1));
    conversion.bias.push_back(number_at(convert.bias, index, kNoBias));
  }
  return conversion;
}

std::vector<std::byte> convert_element(const step::Convert& convert, DType from, int64_t index,
                                       const std::vector<std::byte>& element) {
  float value = load_as_float(from, element.data());
  value = value * number_at(convert.scale, index, 1) + number_at(convert.bias, index, kNoBias);
  std::vector<std::byte> converted(convert.dtype.size);
  store_float_as(convert.dtype, value, converted.data());
  return converted;
}

}  // namespace restride
