#include "steps/conversion.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "geometry/shape.hpp"

namespace restride {
namespace {

std::vector<double> checked_numbers(const std::vector<float>& floats,
                                    const std::vector<double>& doubles, std::string_view name,
                                    const Dims& shape, int axis) {
  if (!floats.empty() && !doubles.empty()) fail("the {} is given as floats and as doubles", name);
  const auto count = std::ssize(floats) + std::ssize(doubles);
  if (count > 1 && axis < 0) fail("the {} has {} numbers, so it needs an axis", name, count);
  if (count > 1 && count != shape[axis]) {
    fail("the {} has {} numbers, but axis {} has size {}", name, count, axis, shape[axis]);
  }
  return floats.empty() ? doubles : std::vector<double>(floats.begin(), floats.end());
}

double number_at(const std::vector<double>& numbers, int64_t index, double absent) {
  return numbers.empty() ? absent : numbers[numbers.size() > 1 ? index : 0];
}

}  // namespace

Convert Convert::normalize(DType dtype, const std::vector<double>& mean,
                           const std::vector<double>& deviation, std::optional<int64_t> axis) {
  const size_t count = std::max(mean.size(), deviation.size());
  for (const size_t size : {mean.size(), deviation.size()}) {
    if (size == 1 || (size == count && size > 0)) continue;
    fail("normalize: there are {} means for {} deviations", mean.size(), deviation.size());
  }
  Convert convert{.dtype = dtype, .axis = axis};
  for (int64_t i = 0; i < static_cast<int64_t>(count); ++i) {
    const double divisor = number_at(deviation, i, 1);
    if (divisor == 0) fail("normalize: a deviation is 0");
    convert.double_scale.push_back(1 / divisor);
    convert.double_bias.push_back(-number_at(mean, i, 0) / divisor);
  }
  return convert;
}

void check_convertible(DType from, DType to) {
  if (SourceTypes::index_of(from) < 0 && !in_native_order(from)) {
    fail("cannot convert from {}; the types are {}", from, source_type_names());
  }
  if (ResultTypes::index_of(to) < 0) {
    fail("cannot convert to {}; the types are {}, in the machine's byte order", to,
         result_type_names());
  }
}

step::Convert check_convert(const Convert& convert, DType from, const Dims& shape) {
  check_convertible(from, convert.dtype);
  const int axis = convert.axis ? normalize_axis(*convert.axis, shape.size()) : -1;
  auto scale = checked_numbers(convert.scale, convert.double_scale, "scale", shape, axis);
  auto bias = checked_numbers(convert.bias, convert.double_bias, "bias", shape, axis);
  const size_t count = std::max(scale.size(), bias.size());
  return {convert.dtype, count > 0 ? Formula::Multiply : Formula::Cast, std::move(scale),
          std::move(bias), count > 1 ? axis : -1};
}

double scale_at(const step::Convert& convert, int64_t index) {
  return number_at(convert.scale, index, 1);
}

// Adding -0 keeps the sign of either zero; adding +0 would not.
double bias_at(const step::Convert& convert, int64_t index) {
  return number_at(convert.bias, index, convert.formula == Formula::Dequantize ? 0.0 : -0.0);
}

std::vector<std::byte> convert_constant(const step::Convert& convert, DType from, int64_t index,
                                        const std::vector<std::byte>& element) {
  std::byte scale[sizeof(double)];
  std::byte bias[sizeof(double)];
  store_number(arithmetic_type(from, convert.dtype), scale_at(convert, index), scale);
  store_number(arithmetic_type(from, convert.dtype), bias_at(convert, index), bias);
  std::vector<std::byte> converted(convert.dtype.size);
  convert_element(from, convert.dtype, convert.formula, element.data(), scale, bias,
                  converted.data());
  return converted;
}

}  // namespace restride
