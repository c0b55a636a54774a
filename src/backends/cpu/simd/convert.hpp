// Convert in two steps, to float32 and from it, so that seven types need 14 routines and not 49.
#pragma once

#include <array>

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

using Floats = Full<float>;
using Ints = Full<int32_t>;
using FloatVec = hn::Vec<Floats>;
using IntVec = hn::Vec<Ints>;

// Elsewhere Highway 1.0.3 truncates to float16 and loses its infinities.
inline constexpr bool kHasFloat16 = HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64;
inline constexpr int32_t kExponentGap = (127 - 15) << 23;

HWY_INLINE IntVec splat(int32_t value) { return hn::Set(Ints(), value); }
HWY_INLINE FloatVec splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE IntVec bits_of(FloatVec v) { return hn::BitCast(Ints(), v); }
HWY_INLINE FloatVec from_bits(IntVec v) { return hn::BitCast(Floats(), v); }
HWY_INLINE auto is_nan(IntVec magnitude) { return hn::Gt(magnitude, splat(0x7f800000)); }

template <int kBits>
HWY_INLINE IntVec shift_right_to_even(IntVec bits) {
  const IntVec odd = hn::And(hn::ShiftRight<kBits>(bits), splat(1));
  return hn::ShiftRight<kBits>(hn::Add(hn::Add(bits, odd), splat((1 << (kBits - 1)) - 1)));
}

template <class T>
struct Integer {
  static constexpr int64_t kSize = sizeof(T);
  static HWY_INLINE IntVec load_ints(const std::byte* from) {
    return hn::PromoteTo(Ints(), load(hn::Rebind<T, Ints>(), from));
  }
  static HWY_INLINE void store_ints(IntVec v, std::byte* to) {
    store(hn::Rebind<T, Ints>(), hn::DemoteTo(hn::Rebind<T, Ints>(), v), to);
  }
  static HWY_INLINE FloatVec read(const std::byte* from) {
    return hn::ConvertTo(Floats(), load_ints(from));
  }
};

using Bits16 = Integer<uint16_t>;

struct Float32 {
  static constexpr int64_t kSize = 4;
  static HWY_INLINE FloatVec read(const std::byte* from) { return load(Floats(), from); }
};

struct BFloat16 {
  static constexpr int64_t kSize = 2;
  static HWY_INLINE FloatVec read(const std::byte* from) {
    return from_bits(hn::ShiftLeft<16>(Bits16::load_ints(from)));
  }
  static HWY_INLINE void write(FloatVec v, std::byte* to) {
    const IntVec quiet = hn::Or(hn::ShiftRight<16>(bits_of(v)), splat(0x40));
    const IntVec rounded = shift_right_to_even<16>(bits_of(v));
    Integer<int16_t>::store_ints(hn::IfThenElse(is_nan(bits_of(hn::Abs(v))), quiet, rounded), to);
  }
};

struct HardwareFloat16 {
  using Halves = hn::Rebind<hwy::float16_t, Floats>;
  static constexpr int64_t kSize = 2;
  static HWY_INLINE FloatVec read(const std::byte* from) {
    return hn::PromoteTo(Floats(),
                         hn::LoadU(Halves(), reinterpret_cast<const hwy::float16_t*>(from)));
  }
  static HWY_INLINE void write(FloatVec v, std::byte* to) {
    hn::StoreU(hn::DemoteTo(Halves(), v), Halves(), reinterpret_cast<hwy::float16_t*>(to));
  }
};

struct SoftwareFloat16 {
  static constexpr int64_t kSize = 2;
  static HWY_INLINE FloatVec read(const std::byte* from) {
    const IntVec half = Bits16::load_ints(from);
    const IntVec magnitude = hn::And(half, splat(0x7fff));
    IntVec bits = hn::Add(hn::ShiftLeft<13>(magnitude), splat(kExponentGap));
    bits = hn::Or(bits, hn::IfThenElseZero(hn::Gt(magnitude, splat(0x7bff)), splat(0x7f800000)));
    const FloatVec subnormal = hn::Mul(hn::ConvertTo(Floats(), magnitude), splat(0x1p-24F));
    bits = hn::IfThenElse(hn::Lt(magnitude, splat(0x400)), bits_of(subnormal), bits);
    return from_bits(hn::Or(bits, hn::ShiftLeft<16>(hn::Xor(half, magnitude))));
  }
  static HWY_INLINE void write(FloatVec v, std::byte* to) {
    const IntVec magnitude = bits_of(hn::Abs(v));
    IntVec half = shift_right_to_even<13>(hn::Sub(magnitude, splat(kExponentGap)));
    half = hn::Min(half, splat(0x7c00));
    // Beside 0.5, a float32's last bit is worth what a subnormal float16's is.
    const IntVec subnormal =
        hn::Sub(bits_of(hn::Add(hn::Abs(v), splat(0.5F))), bits_of(splat(0.5F)));
    half = hn::IfThenElse(hn::Lt(magnitude, bits_of(splat(0x1p-14F))), subnormal, half);
    half = hn::IfThenElse(is_nan(magnitude), splat(0x7e00), half);
    Bits16::store_ints(hn::Or(half, hn::And(hn::ShiftRight<16>(bits_of(v)), splat(0x8000))), to);
  }
};

using Float16 = std::conditional_t<kHasFloat16, HardwareFloat16, SoftwareFloat16>;

template <class Type>
void widen(const std::byte* src, int64_t count, Scaling scaling, float* dst) {
  const Floats d;
  if (scaling.scale == nullptr) {
    for (int64_t i = 0; i < count; i += kCount<Floats>) {
      store(d, Type::read(src + i * Type::kSize), dst + i);
    }
  } else if (scaling.per_element) {
    for (int64_t i = 0; i < count; i += kCount<Floats>) {
      const FloatVec scaled =
          hn::Mul(Type::read(src + i * Type::kSize), load(d, scaling.scale + i));
      store(d, hn::Add(scaled, load(d, scaling.bias + i)), dst + i);
    }
  } else {
    const FloatVec scale = splat(*scaling.scale);
    const FloatVec bias = splat(*scaling.bias);
    for (int64_t i = 0; i < count; i += kCount<Floats>) {
      store(d, hn::Add(hn::Mul(Type::read(src + i * Type::kSize), scale), bias), dst + i);
    }
  }
}

template <class Type>
void narrow(const float* src, int64_t count, std::byte* dst) {
  for (int64_t i = 0; i < count; i += kCount<Floats>) {
    Type::write(load(Floats(), src + i), dst + i * Type::kSize);
  }
}

// Saturates, and leaves the integer in the low bits: adding 1.5 * 2^23 rounds half to even.
template <class T>
HWY_INLINE hn::Vec<Bytes> round_into_low_bits(FloatVec v) {
  if constexpr (std::is_signed_v<T>) {
    v = hn::Max(hn::IfThenElseZero(hn::Eq(v, v), v), splat(float{hwy::LimitsMin<T>()}));
  } else {
    v = hn::IfThenElseZero(hn::Gt(v, splat(0.0F)), v);
  }
  v = hn::Min(v, splat(float{hwy::LimitsMax<T>()}));
  return hn::BitCast(Bytes(), hn::Add(v, splat(0x1.8p23F)));
}

// Each lane of the result takes the low bytes of several lanes of floats.
template <class T>
void narrow_to_integers(const float* src, int64_t count, std::byte* dst) {
  constexpr int kSize = sizeof(T);
  constexpr int kParts = 4 / kSize;
  constexpr int kFloatsPerLane = kLaneBytes / 4;
  constexpr int kUpperLane = (kCount<Floats> - kFloatsPerLane) * kParts;
  alignas(kLaneBytes) static constexpr auto kPicks = [] {
    std::array<std::array<uint8_t, kLaneBytes>, kParts> picks{};
    for (int byte = 0; byte < kLaneBytes; ++byte) {
      const int element = byte / kSize;
      for (auto& part : picks) part[byte] = ShuffleChunk::kSkip;
      picks[element / kFloatsPerLane][byte] = element % kFloatsPerLane * 4 + byte % kSize;
    }
    return picks;
  }();
  for (int64_t i = 0; i < count; i += kCount<Full<T>>) {
    auto packed = hn::Zero(Bytes());
    RESTRIDE_UNROLL
    for (int64_t part = 0; part < kParts; ++part) {
      const float* from = src + i + part * kFloatsPerLane;
      const auto bits = round_into_low_bits<T>(load_lanes(Floats(), from, from + kUpperLane));
      const auto picks = hn::LoadDup128(Bytes(), kPicks[part].data());
      packed = hn::Or(packed, hn::TableLookupBytesOr0(bits, picks));
    }
    store(Bytes(), packed, dst + i * kSize);
  }
}

inline WidenRoutine widen_routine(DType from) {
  if (from == uint8) return widen<Integer<uint8_t>>;
  if (from == int8) return widen<Integer<int8_t>>;
  if (from == uint16) return widen<Integer<uint16_t>>;
  if (from == int16) return widen<Integer<int16_t>>;
  if (from == float16) return widen<Float16>;
  if (from == bfloat16) return widen<BFloat16>;
  return widen<Float32>;
}

// For any type but float32.
inline NarrowRoutine narrow_routine(DType to) {
  if (to == uint8) return narrow_to_integers<uint8_t>;
  if (to == int8) return narrow_to_integers<int8_t>;
  if (to == uint16) return narrow_to_integers<uint16_t>;
  if (to == int16) return narrow_to_integers<int16_t>;
  if (to == float16) return narrow<Float16>;
  return narrow<BFloat16>;
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
