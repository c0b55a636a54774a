#include "plan/conversion.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "base/numbers.hpp"
#include "geometry/shape.hpp"

namespace restride {
namespace {

void check_type(DType dtype, std::string_view direction) {
  if (convertible_index(dtype) >= 0) return;
  fail(
      "cannot convert {} {}; the types are uint8, int8, uint16, int16, float16, bfloat16 and "
      "float32, in the machine's byte order",
      direction, dtype);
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
  check_type(input.dtype(), "from");
  check_type(convert.dtype, "to");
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
