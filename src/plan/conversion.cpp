#include "plan/conversion.hpp"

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

std::vector<float> stretch(const std::vector<float>& values, size_t length, float neutral) {
  if (values.size() == length) return values;
  return std::vector<float>(length, values.empty() ? neutral : values[0]);
}

}  // namespace

CheckedConvert check_convert(const Convert& convert, const TensorSpec& input) {
  check_types(input.dtype(), convert.dtype);
  const int axis = convert.axis ? normalize_axis(*convert.axis, input.rank()) : -1;
  check_length(convert.scale, "scale", input.shape(), axis);
  check_length(convert.bias, "bias", input.shape(), axis);
  const size_t length = std::max(convert.scale.size(), convert.bias.size());
  if (length == 0 && convert.dtype == input.dtype()) return {};
  // Adding -0 keeps the sign of either zero; adding +0 would not.
  return {Conversion{input.dtype(), convert.dtype, stretch(convert.scale, length, 1.0F),
                     stretch(convert.bias, length, -0.0F)},
          length > 1 ? axis : -1};
}

}  // namespace restride
