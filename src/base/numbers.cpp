#include "base/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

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

template <class T>
void store_saturated(float value, std::byte* to) {
  constexpr float kLowest = std::numeric_limits<T>::lowest();
  constexpr float kHighest = std::numeric_limits<T>::max();
  const float bounded = std::isnan(value) ? 0.0F : std::clamp(value, kLowest, kHighest);
  store(static_cast<T>(std::nearbyint(bounded)), to);
}

uint32_t shift_right_to_even(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

constexpr uint32_t kInfinity = 0x7f800000;
constexpr uint32_t kExponentGap = (127 - 15) << 23;  // Between float32's bias and float16's.

float from_half(uint32_t half) {
  const uint32_t magnitude = half & 0x7fff;
  uint32_t bits = (magnitude << 13) + kExponentGap;
  if (magnitude >= 0x7c00) bits |= kInfinity;
  if (magnitude < 0x400) bits = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(bits | ((half & 0x8000) << 16));
}

uint32_t half_magnitude(float magnitude) {
  if (std::isnan(magnitude)) return 0x7e00;
  if (magnitude >= 0x1p16F) return 0x7c00;
  if (magnitude < 0x1p-14F) return static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  return shift_right_to_even(std::bit_cast<uint32_t>(magnitude) - kExponentGap, 13);
}

uint16_t to_half(float value) {
  return static_cast<uint16_t>(half_magnitude(std::abs(value)) |
                               (std::signbit(value) ? 0x8000 : 0));
}

uint16_t to_bfloat(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>(std::isnan(value) ? (bits >> 16) | 0x40
                                                 : shift_right_to_even(bits, 16));
}

}  // namespace

float load_as_float(DType dtype, const std::byte* from) {
  if (dtype == uint8) return load<uint8_t>(from);
  if (dtype == int8) return load<int8_t>(from);
  if (dtype == uint16) return load<uint16_t>(from);
  if (dtype == int16) return load<int16_t>(from);
  if (dtype == float16) return from_half(load<uint16_t>(from));
  if (dtype == bfloat16) return std::bit_cast<float>(uint32_t{load<uint16_t>(from)} << 16);
  return load<float>(from);
}

void store_float_as(DType dtype, float value, std::byte* to) {
  if (dtype == uint8) return store_saturated<uint8_t>(value, to);
  if (dtype == int8) return store_saturated<int8_t>(value, to);
  if (dtype == uint16) return store_saturated<uint16_t>(value, to);
  if (dtype == int16) return store_saturated<int16_t>(value, to);
  if (dtype == float16) return store(to_half(value), to);
  if (dtype == bfloat16) return store(to_bfloat(value), to);
  store(value, to);
}

}  // namespace restride
