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

template <class T>
T saturate(float value) {
  if (std::isnan(value)) return 0;
  using Limits = std::numeric_limits<T>;
  return static_cast<T>(std::clamp<float>(std::nearbyint(value), Limits::min(), Limits::max()));
}

float parameter(const std::vector<float>& values, const Convert& convert, const Dims& index) {
  if (values.size() == 1) return values[0];
  return values.at(index[*convert.axis < 0 ? *convert.axis + index.size() : *convert.axis]);
}

}  // namespace

float widen(const std::byte* element, DType dtype) {
  if (dtype == uint8) return load<uint8_t>(element);
  if (dtype == int8) return load<int8_t>(element);
  if (dtype == uint16) return load<uint16_t>(element);
  if (dtype == int16) return load<int16_t>(element);
  if (dtype == float16) return kFloat16.decode(load<uint16_t>(element));
  if (dtype == bfloat16) return kBFloat16.decode(load<uint16_t>(element));
  return load<float>(element);
}

void narrow(float value, DType dtype, std::byte* element) {
  if (dtype == uint8) return store(saturate<uint8_t>(value), element);
  if (dtype == int8) return store(saturate<int8_t>(value), element);
  if (dtype == uint16) return store(saturate<uint16_t>(value), element);
  if (dtype == int16) return store(saturate<int16_t>(value), element);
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
