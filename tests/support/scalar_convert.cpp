#include "support/scalar_convert.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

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

// An IEEE 754 binary format of 16 bits.
struct ShortFloat {
  int fraction_bits;
  int lowest_exponent;  // That of the smallest normal number.

  int infinity() const { return 0x7fff >> fraction_bits << fraction_bits; }

  float decode(int bits) const {
    const float sign = bits >= 0x8000 ? -1.0F : 1.0F;
    const int magnitude = bits & 0x7fff;
    if (magnitude > infinity()) return std::numeric_limits<float>::quiet_NaN();
    if (magnitude == infinity()) return sign * std::numeric_limits<float>::infinity();
    const int binade = std::max((magnitude >> fraction_bits) - 1, 0);
    const auto steps = static_cast<float>(magnitude - (binade << fraction_bits));
    return sign * std::ldexp(steps, lowest_exponent + binade - fraction_bits);
  }

  uint16_t encode(float value) const {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value)) return 0x7fff;
    if (std::isinf(value)) return sign + infinity();
    if (value == 0) return sign;
    const int exponent = std::max(std::ilogb(value), lowest_exponent);
    const double steps = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
    const int magnitude = ((exponent - lowest_exponent) << fraction_bits) + static_cast<int>(steps);
    return sign + std::min(magnitude, infinity());
  }
};

constexpr ShortFloat kFloat16{10, -14};
constexpr ShortFloat kBFloat16{7, -126};

// A sign, then an exponent with this bias, then so many bits of fraction.
float finite_float8(int bits, int fraction_bits, int bias) {
  const int exponent = bits % 128 >> fraction_bits;
  const float fraction =
      std::ldexp(static_cast<float>(bits % (1 << fraction_bits)), -fraction_bits);
  const float magnitude =
      exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
  return bits >= 128 ? -magnitude : magnitude;
}

float decode_e4m3fn(int bits) { return bits % 128 == 127 ? NAN : finite_float8(bits, 3, 7); }

float decode_e5m2(int bits) {
  if (bits % 128 == 124) return bits >= 128 ? -INFINITY : INFINITY;
  return bits % 128 > 124 ? NAN : finite_float8(bits, 2, 15);
}

// These two round by hand, so that the casts at their ends are exact.
float nearest_float(int64_t value) {
  const uint64_t magnitude = value < 0 ? 0 - static_cast<uint64_t>(value) : value;
  uint64_t unit = 1;
  while (magnitude / unit >= 1 << 24) unit *= 2;
  uint64_t units = magnitude / unit;
  const uint64_t twice_rest = magnitude % unit * 2;
  if (twice_rest > unit || (twice_rest == unit && units % 2 == 1)) ++units;
  const float rounded = static_cast<float>(units) * static_cast<float>(unit);
  return value < 0 ? -rounded : rounded;
}

float nearest_float(double value) {
  if (!std::isfinite(value) || value == 0) return static_cast<float>(value);
  const int last_bit = std::max(std::ilogb(value), -126) - 23;
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last_bit)), last_bit);
  if (std::abs(rounded) >= 0x1p128) return value < 0 ? -INFINITY : INFINITY;
  return static_cast<float>(rounded);
}

template <class T>
T saturate(float value) {
  if (std::isnan(value)) return 0;
  using Limits = std::numeric_limits<T>;
  const double rounded = std::nearbyint(value);
  if (rounded >= std::ldexp(1.0, Limits::digits)) return Limits::max();
  return rounded < static_cast<double>(Limits::min()) ? Limits::min() : static_cast<T>(rounded);
}

float parameter(const std::vector<float>& values, const Convert& convert, const Dims& index) {
  if (values.size() == 1) return values[0];
  return values.at(index[*convert.axis < 0 ? *convert.axis + index.size() : *convert.axis]);
}

}  // namespace

bool converts(DType from, DType to) {
  const auto is_wide = [](DType d) { return d == int32 || d == int64 || d == float64; };
  return !is_wide(from) || !is_wide(to);
}

float widen(const std::byte* element, DType dtype) {
  if (dtype == bool8) return load<uint8_t>(element) == 0 ? 0 : 1;
  if (dtype == uint8) return load<uint8_t>(element);
  if (dtype == int8) return load<int8_t>(element);
  if (dtype == uint16) return load<uint16_t>(element);
  if (dtype == int16) return load<int16_t>(element);
  if (dtype == float16) return kFloat16.decode(load<uint16_t>(element));
  if (dtype == bfloat16) return kBFloat16.decode(load<uint16_t>(element));
  if (dtype == int32) return nearest_float(int64_t{load<int32_t>(element)});
  if (dtype == int64) return nearest_float(load<int64_t>(element));
  if (dtype == float64) return nearest_float(load<double>(element));
  if (dtype == float8_e4m3fn) return decode_e4m3fn(load<uint8_t>(element));
  if (dtype == float8_e5m2) return decode_e5m2(load<uint8_t>(element));
  return load<float>(element);
}

void narrow(float value, DType dtype, std::byte* element) {
  if (dtype == uint8) return store(saturate<uint8_t>(value), element);
  if (dtype == int8) return store(saturate<int8_t>(value), element);
  if (dtype == uint16) return store(saturate<uint16_t>(value), element);
  if (dtype == int16) return store(saturate<int16_t>(value), element);
  if (dtype == int32) return store(saturate<int32_t>(value), element);
  if (dtype == int64) return store(saturate<int64_t>(value), element);
  if (dtype == float64) return store(double{value}, element);
  if (dtype == float16) return store(kFloat16.encode(value), element);
  if (dtype == bfloat16) return store(kBFloat16.encode(value), element);
  store(value, element);
}

float scale_and_bias(float value, const Convert& convert, const Dims& index) {
  volatile float rounded = value;  // No compiler fuses two operations across a volatile store.
  if (!convert.scale.empty()) rounded = rounded * parameter(convert.scale, convert, index);
  if (!convert.bias.empty()) rounded = rounded + parameter(convert.bias, convert, index);
  return rounded;
}

}  // namespace restride::test::oracle
