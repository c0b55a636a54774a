#include "base/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>

#include "base/check.hpp"
#include "base/dtype.hpp"
#include "base/rounding.hpp"

namespace restride {
namespace {

template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(T value, std::byte* to) {
  std::memcpy(to, &value, sizeof value);
}

uint32_t shift_right_to_even(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

constexpr uint32_t kInfinity = 0x7f800000;
constexpr uint32_t kExponentGap = (127 - 15) << 23;  // Between float32's bias and float16's.

float to_float(BFloat16 value) { return std::bit_cast<float>(uint32_t{value.bits} << 16); }

float to_float(Float16 value) {
  const uint32_t half = value.bits;
  const uint32_t magnitude = half & 0x7fff;
  uint32_t bits = (magnitude << 13) + kExponentGap;
  if (magnitude >= 0x7c00) bits |= kInfinity;
  if (magnitude < 0x400) bits = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(bits | ((half & 0x8000) << 16));
}

float to_float(Bool value) { return value.bits != 0 ? 1.0F : 0.0F; }

// This type is the upper byte of a float16.
float to_float(Float8E5M2 value) {
  return to_float(Float16{static_cast<uint16_t>(value.bits << 8)});
}

// In a float16's fields, these bits are worth 2^-8 of their value. All ones is NaN.
float to_float(Float8E4M3FN value) {
  const int magnitude = value.bits & 0x7f;
  const int half = (value.bits & 0x80) << 8 | (magnitude == 0x7f ? 0x7e00 : magnitude << 7);
  return to_float(Float16{static_cast<uint16_t>(half)}) * 0x1p8F;
}

uint32_t half_magnitude(float magnitude) {
  if (std::isnan(magnitude)) return 0x7e00;
  if (magnitude >= 0x1p16F) return 0x7c00;
  if (magnitude < 0x1p-14F) return static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  return shift_right_to_even(std::bit_cast<uint32_t>(magnitude) - kExponentGap, 13);
}

template <class T>
T from_float(float value);

template <>
Float16 from_float(float value) {
  return {
      static_cast<uint16_t>(half_magnitude(std::abs(value)) | (std::signbit(value) ? 0x8000 : 0))};
}

template <>
BFloat16 from_float(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return {static_cast<uint16_t>(std::isnan(value) ? (bits >> 16) | 0x40
                                                  : shift_right_to_even(bits, 16))};
}

// The float8 with so many bits of fraction and this bias, whose greatest number is `highest`.
template <int kFraction, int kBias>
uint8_t float8_bits(float value, float highest) {
  constexpr float kLeastNormal = 1.0F / (1 << (kBias - 1));
  const float magnitude = std::min(std::abs(value), highest);
  uint32_t bits = 0x7f;
  if (magnitude < kLeastNormal) {
    bits = static_cast<uint32_t>(std::nearbyint(magnitude / kLeastNormal * (1 << kFraction)));
  } else if (!std::isnan(value)) {
    const uint32_t rebiased = std::bit_cast<uint32_t>(magnitude) - ((127 - kBias) << 23);
    bits = shift_right_to_even(rebiased, 23 - kFraction);
  }
  return static_cast<uint8_t>(bits | (std::signbit(value) ? 0x80 : 0));
}

template <>
Float8E4M3FN from_float(float value) {
  return {float8_bits<3, 7>(value, 448)};
}

template <>
Float8E5M2 from_float(float value) {
  return {float8_bits<2, 15>(value, 57344)};
}

template <class T>
T from_double(double value) {
  if constexpr (std::is_integral_v<T>) {
    return saturate<T>(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value);
  } else {
    return from_float<T>(to_odd_float<bits_to_cut(std::is_same_v<T, BFloat16>)>(value));
  }
}

// A double holds every number of the other types.
template <class Integer>
void cast_long_integer(Integer x, DType to, std::byte* dst) {
  ResultTypes::visit(to, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      store(saturate<T>(x), dst);
    } else {
      store(from_double<T>(sizeof(T) == 8 ? static_cast<double>(x) : to_odd_double(x)), dst);
    }
  });
}

template <class T>
T evaluate(Formula formula, double element, const std::byte* scale_at, const std::byte* bias_at) {
  const auto x = static_cast<T>(element);
  const T scale = load<T>(scale_at);
  const T bias = load<T>(bias_at);
  if (formula == Formula::Multiply) return x * scale + bias;
  if (formula == Formula::Dequantize) return (x - bias) * scale;
  return (formula == Formula::Quantize ? std::nearbyint(x / scale) : x / scale) + bias;
}

std::string names_of(std::span<const DType> dtypes) {
  std::string names = to_string(dtypes.front());
  for (size_t i = 1; i < dtypes.size(); ++i) {
    names += (i + 1 < dtypes.size() ? ", " : " and ") + to_string(dtypes[i]);
  }
  return names;
}

}  // namespace

std::string source_type_names() { return names_of(SourceTypes::kDTypes); }
std::string result_type_names() { return names_of(ResultTypes::kDTypes); }

std::optional<DType> in_native_order(DType dtype) {
  if (!is_opaque(dtype)) return std::nullopt;
  constexpr char kOrder = std::endian::native == std::endian::little ? '>' : '<';
  const std::string name = to_string(dtype);
  using enum DType::Kind;
  for (const auto& [code, kind] : {std::pair('i', Int), {'u', UInt}, {'f', Float}}) {
    const DType native{kind, dtype.size};
    const bool is_named = name == text("{}{}{}", kOrder, code, dtype.size);
    if (is_named && SourceTypes::index_of(native) >= 0) return native;
  }
  return std::nullopt;
}

double load_number(DType dtype, const std::byte* from) {
  return SourceTypes::visit(dtype, [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      return static_cast<double>(load<T>(from));
    } else {
      return double{to_float(load<T>(from))};
    }
  });
}

void store_number(DType dtype, double value, std::byte* to) {
  ResultTypes::visit(dtype, [&]<class T>(T) { store(from_double<T>(value), to); });
}

void convert_element(DType from, DType to, Formula formula, const std::byte* src,
                     const std::byte* scale, const std::byte* bias, std::byte* dst) {
  if (formula == Formula::Cast && from == int64) {
    return cast_long_integer(load<int64_t>(src), to, dst);
  }
  if (formula == Formula::Cast && from == uint64) {
    return cast_long_integer(load<uint64_t>(src), to, dst);
  }
  double x = load_number(from, src);
  if (formula != Formula::Cast) {
    x = arithmetic_type(from, to) == float64 ? evaluate<double>(formula, x, scale, bias)
                                             : evaluate<float>(formula, x, scale, bias);
  }
  store_number(to, x, dst);
}

}  // namespace restride
