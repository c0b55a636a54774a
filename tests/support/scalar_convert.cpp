#include "support/scalar_convert.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace restride::test::oracle {
namespace {

template <class T>
T load(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof(T));
  return value;
}

template <class T>
void store(T value, std::byte* element) {
  std::memcpy(element, &value, sizeof(T));
}

// A binary float of 8 or 16 bits.
struct ShortFloat {
  int sign;
  int fraction_bits;
  int lowest_exponent;  // That of the smallest normal number.
  int highest;          // The bits of the greatest finite number.
  bool has_infinity;
  bool saturates;

  double decode(int bits) const {
    const int magnitude = bits % sign;
    const int binade = std::max((magnitude >> fraction_bits) - 1, 0);
    double value =
        std::ldexp(magnitude - (binade << fraction_bits), lowest_exponent + binade - fraction_bits);
    if (magnitude > highest)
      value = has_infinity && magnitude == highest + 1 ? HUGE_VAL : std::nan("");
    return bits >= sign ? -value : value;
  }

  int encode(double value) const {
    if (std::isnan(value)) return sign - 1;
    int magnitude = value == 0 ? 0 : highest + 1;
    if (value != 0 && std::abs(value) < 0x1p200) {
      const int exponent = std::max(std::ilogb(value), lowest_exponent);
      const double steps = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
      magnitude = ((exponent - lowest_exponent) << fraction_bits) + static_cast<int>(steps);
    }
    return (std::signbit(value) ? sign : 0) +
           std::min(magnitude, saturates ? highest : highest + 1);
  }
};

ShortFloat short_float(DType dtype) {
  if (dtype == float16) return {0x8000, 10, -14, 0x7bff, true, false};
  if (dtype == bfloat16) return {0x8000, 7, -126, 0x7f7f, true, false};
  if (dtype == float8_e5m2) return {0x80, 2, -14, 0x7b, true, true};
  return {0x80, 3, -6, 0x7e, false, true};
}

bool is_whole(DType dtype) {
  return dtype.kind == DType::Kind::Int || dtype.kind == DType::Kind::UInt;
}

struct Whole {
  bool is_negative;
  uint64_t magnitude;
};

// These two take the machine to be little-endian.
Whole load_whole(const std::byte* element, DType dtype) {
  const bool is_negative =
      dtype.kind == DType::Kind::Int && element[dtype.size - 1] >= std::byte{128};
  uint64_t bits = is_negative ? UINT64_MAX : 0;
  std::memcpy(&bits, element, dtype.size);
  return {is_negative, is_negative ? 0 - bits : bits};
}

void store_whole(Whole whole, DType dtype, std::byte* element) {
  const bool is_signed = dtype.kind == DType::Kind::Int;
  const uint64_t highest = UINT64_MAX >> (64 - 8 * dtype.size + (is_signed ? 1 : 0));
  const uint64_t bits = whole.is_negative
                            ? 0 - std::min(whole.magnitude, is_signed ? highest + 1 : 0)
                            : std::min(whole.magnitude, highest);
  std::memcpy(element, &bits, dtype.size);
}

// These two round by hand, so that the casts at their ends are exact.
double nearest(Whole whole, int digits) {
  uint64_t unit = 1;
  while (whole.magnitude / unit >= uint64_t{1} << digits) unit *= 2;
  uint64_t units = whole.magnitude / unit;
  const uint64_t twice_rest = whole.magnitude % unit * 2;
  if (twice_rest > unit || (twice_rest == unit && units % 2 == 1)) ++units;
  const double rounded = static_cast<double>(units) * static_cast<double>(unit);
  return whole.is_negative ? -rounded : rounded;
}

float nearest_float(double value) {
  if (!std::isfinite(value) || value == 0) return static_cast<float>(value);
  const int last_bit = std::max(std::ilogb(value), -126) - 23;
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last_bit)), last_bit);
  if (std::abs(rounded) >= 0x1p128) return value < 0 ? -INFINITY : INFINITY;
  return static_cast<float>(rounded);
}

std::optional<double> parameter(const std::vector<float>& floats,
                                const std::vector<double>& doubles, const Convert& convert,
                                const Dims& index) {
  const size_t count = floats.size() + doubles.size();
  if (count == 0) return std::nullopt;
  const int64_t at =
      count == 1 ? 0 : index[*convert.axis < 0 ? *convert.axis + index.size() : *convert.axis];
  return floats.empty() ? doubles.at(at) : floats.at(at);
}

template <class T>
T scale_and_bias(double value, std::optional<double> scale, std::optional<double> bias) {
  volatile T rounded = static_cast<T>(value);  // No compiler fuses across a volatile store.
  if (scale) rounded = rounded * static_cast<T>(*scale);
  if (bias) rounded = rounded + static_cast<T>(*bias);
  return rounded;
}

}  // namespace

double widen(const std::byte* element, DType dtype) {
  if (dtype == bool8) return load<uint8_t>(element) == 0 ? 0 : 1;
  if (is_whole(dtype)) return nearest(load_whole(element, dtype), 53);
  if (dtype == float64) return load<double>(element);
  if (dtype == float32) return load<float>(element);
  return short_float(dtype).decode(dtype.size == 1 ? load<uint8_t>(element)
                                                   : load<uint16_t>(element));
}

void narrow(double value, DType dtype, std::byte* element) {
  if (is_whole(dtype)) {
    const double rounded = std::isnan(value) ? 0 : std::abs(std::nearbyint(value));
    return store_whole({value < 0, rounded < 0x1p64 ? static_cast<uint64_t>(rounded) : UINT64_MAX},
                       dtype, element);
  }
  if (dtype == float64) return store(value, element);
  if (dtype == float32) return store(nearest_float(value), element);
  const int bits = short_float(dtype).encode(value);
  std::memcpy(element, &bits, dtype.size);
}

bool computes_in_double(DType from, DType to) {
  const auto is_wide = [](DType d) { return d == float64 || (is_whole(d) && d.size >= 4); };
  return is_wide(from) || is_wide(to);
}

void convert(const Convert& convert, const Dims& index, DType from, const std::byte* element,
             std::byte* result) {
  const DType to = convert.dtype;
  const auto scale = parameter(convert.scale, convert.double_scale, convert, index);
  const auto bias = parameter(convert.bias, convert.double_bias, convert, index);
  double value = widen(element, from);
  if (scale || bias) {
    value = computes_in_double(from, to) ? scale_and_bias<double>(value, scale, bias)
                                         : scale_and_bias<float>(value, scale, bias);
  } else if (from == to) {
    return void(std::memcpy(result, element, to.size));
  } else if (is_whole(from) && is_whole(to)) {
    return store_whole(load_whole(element, from), to, result);
  } else if (is_whole(from) && to != float64) {
    value =
        nearest(load_whole(element, from), to == float32 ? 24 : short_float(to).fraction_bits + 1);
  }
  narrow(value, to, result);
}

}  // namespace restride::test::oracle
