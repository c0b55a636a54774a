#include "base/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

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

template <class T>
float to_float(T value) {
  return static_cast<float>(value);
}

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
T from_float(float value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    // As a float, the highest int32 or int64 rounds up to the first number that is too high.
    if (value >= static_cast<float>(Limits::max())) return Limits::max();
    if (value <= static_cast<float>(Limits::lowest())) return Limits::lowest();
    return static_cast<T>(std::nearbyint(value));
  } else {
    return value;
  }
}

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

float load_as_float(DType dtype, const std::byte* from) {
  return SourceTypes::visit(dtype, [&]<class T>(T) { return to_float(load<T>(from)); });
}

void store_float_as(DType dtype, float value, std::byte* to) {
  ResultTypes::visit(dtype, [&]<class T>(T) { store(from_float<T>(value), to); });
}

}  // namespace restride
