// How each type that Convert knows becomes a vector of floats, and is made from one.
#pragma once

#include "backends/cpu/simd/highway.hpp"
#include "base/numbers.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

using Floats = Full<float>;
using Ints = Full<int32_t>;
using FloatVec = hn::Vec<Floats>;
using IntVec = hn::Vec<Ints>;

// On the other instruction sets, Highway 1.0.3 truncates to float16 and loses its infinities.
inline constexpr bool kHasFloat16 =
    HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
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

// Reads a vector of floats from elements of type T, or writes it as such. This general form is for
// integers of 8 and 16 bits, which convert.hpp writes several vectors at a time.
template <class T>
struct Format {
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

using Bits16 = Format<uint16_t>;

template <>
struct Format<float> {
  static HWY_INLINE FloatVec read(const std::byte* from) { return load(Floats(), from); }
  static HWY_INLINE void write(FloatVec v, std::byte* to) { store(Floats(), v, to); }
};

template <>
struct Format<BFloat16> {
  static HWY_INLINE FloatVec read(const std::byte* from) {
    return from_bits(hn::ShiftLeft<16>(Bits16::load_ints(from)));
  }
  static HWY_INLINE void write(FloatVec v, std::byte* to) {
    const IntVec quiet = hn::Or(hn::ShiftRight<16>(bits_of(v)), splat(0x40));
    const IntVec rounded = shift_right_to_even<16>(bits_of(v));
    Format<int16_t>::store_ints(hn::IfThenElse(is_nan(bits_of(hn::Abs(v))), quiet, rounded), to);
  }
};

struct HardwareFloat16 {
  using Halves = hn::Rebind<hwy::float16_t, Floats>;
  static HWY_INLINE FloatVec read(const std::byte* from) {
    return hn::PromoteTo(Floats(),
                         hn::LoadU(Halves(), reinterpret_cast<const hwy::float16_t*>(from)));
  }
  static HWY_INLINE void write(FloatVec v, std::byte* to) {
    hn::StoreU(hn::DemoteTo(Halves(), v), Halves(), reinterpret_cast<hwy::float16_t*>(to));
  }
};

struct SoftwareFloat16 {
  static HWY_INLINE FloatVec read(const std::byte* from) { return decode(Bits16::load_ints(from)); }
  static HWY_INLINE FloatVec decode(IntVec half) {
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
    // In [0.5, 1) a float32's last bit is worth 2^-24, as a subnormal float16's is. So adding 0.5
    // rounds the value, and leaves its bits at the low end.
    const IntVec subnormal =
        hn::Sub(bits_of(hn::Add(hn::Abs(v), splat(0.5F))), bits_of(splat(0.5F)));
    half = hn::IfThenElse(hn::Lt(magnitude, bits_of(splat(0x1p-14F))), subnormal, half);
    half = hn::IfThenElse(is_nan(magnitude), splat(0x7e00), half);
    Bits16::store_ints(hn::Or(half, hn::And(hn::ShiftRight<16>(bits_of(v)), splat(0x8000))), to);
  }
};

template <>
struct Format<Float16> : std::conditional_t<kHasFloat16, HardwareFloat16, SoftwareFloat16> {};

// This type is the upper byte of a float16.
template <>
struct Format<Float8E5M2> {
  static HWY_INLINE FloatVec read(const std::byte* from) {
    return SoftwareFloat16::decode(hn::ShiftLeft<8>(Format<uint8_t>::load_ints(from)));
  }
};

template <>
struct Format<Float8E4M3FN> {
  static HWY_INLINE FloatVec read(const std::byte* from) {
    const IntVec byte = Format<uint8_t>::load_ints(from);
    const IntVec magnitude = hn::And(byte, splat(0x7f));
    IntVec bits = hn::Add(hn::ShiftLeft<20>(magnitude), splat((127 - 7) << 23));
    bits = hn::IfThenElse(hn::Eq(magnitude, splat(0x7f)), splat(0x7fc00000), bits);
    const FloatVec subnormal = hn::Mul(hn::ConvertTo(Floats(), magnitude), splat(0x1p-9F));
    bits = hn::IfThenElse(hn::Lt(magnitude, splat(8)), bits_of(subnormal), bits);
    return from_bits(hn::Or(bits, hn::ShiftLeft<24>(hn::Xor(byte, magnitude))));
  }
};

template <>
struct Format<Bool> {
  static HWY_INLINE FloatVec read(const std::byte* from) {
    return hn::ConvertTo(Floats(), hn::Min(Format<uint8_t>::load_ints(from), splat(1)));
  }
};

template <>
struct Format<double> {
  using Doubles = Full<double>;
  using HalfFloats = hn::Half<Floats>;
  static HWY_INLINE FloatVec read(const std::byte* from) {
    const auto lower = hn::DemoteTo(HalfFloats(), load(Doubles(), from));
    const auto upper = hn::DemoteTo(HalfFloats(), load(Doubles(), from + kBytes<Doubles>));
    return hn::Combine(Floats(), upper, lower);
  }
  static HWY_INLINE void write(FloatVec v, std::byte* to) {
    store(Doubles(), hn::PromoteTo(Doubles(), hn::LowerHalf(HalfFloats(), v)), to);
    store(Doubles(), hn::PromoteTo(Doubles(), hn::UpperHalf(HalfFloats(), v)),
          to + kBytes<Doubles>);
  }
};

HWY_INLINE FloatVec round_or_zero(FloatVec v) {
  return hn::IfThenElseZero(hn::Eq(v, v), hn::Round(v));
}

template <>
struct Format<int32_t> {
  static HWY_INLINE FloatVec read(const std::byte* from) {
    return hn::ConvertTo(Floats(), load(Ints(), from));
  }
  // Highway's ConvertTo saturates.
  static HWY_INLINE void write(FloatVec v, std::byte* to) {
    store(Ints(), hn::ConvertTo(Ints(), round_or_zero(v)), to);
  }
};

// Only NEON converts between int64 and floats, so both directions work on the 32-bit halves.
template <>
struct Format<int64_t> {
  // The low half of a 64-bit number, after that has been shifted right.
  template <int kBits>
  static HWY_INLINE IntVec shift_right(IntVec high, IntVec low) {
    const auto rest = hn::ShiftRight<kBits>(hn::BitCast(Full<uint32_t>(), low));
    return hn::Or(hn::ShiftLeft<32 - kBits>(high), hn::BitCast(Ints(), rest));
  }

  // A number of 48 bits is the sum of two exact floats, so the addition is the only rounding. A
  // longer one first gives up 16 bits. They matter only to break a tie, which one bit does as well.
  static HWY_INLINE FloatVec read(const std::byte* from) {
    IntVec low;
    IntVec high;
    hn::LoadInterleaved2(Ints(), reinterpret_cast<const int32_t*>(from), low, high);
    const auto is_short = hn::Eq(hn::ShiftRight<15>(high), hn::ShiftRight<31>(high));
    const IntVec sticky = hn::Min(hn::And(low, splat(0xffff)), splat(1));
    low = hn::IfThenElse(is_short, low, hn::Or(shift_right<16>(high, low), sticky));
    high = hn::IfThenElse(is_short, high, hn::ShiftRight<16>(high));
    const FloatVec upper = hn::ConvertTo(Floats(), shift_right<24>(high, low));
    const FloatVec lower = hn::ConvertTo(Floats(), hn::And(low, splat(0xffffff)));
    const FloatVec sum = hn::Add(hn::Mul(upper, splat(0x1p24F)), lower);
    return hn::IfThenElse(hn::RebindMask(Floats(), is_short), sum, hn::Mul(sum, splat(0x1p16F)));
  }

  // Splits the number into the nearest multiple of 2^32 and a rest in [-2^31, 2^31]. Both are
  // exact.
  static HWY_INLINE void write(FloatVec v, std::byte* to) {
    v = hn::Min(hn::Max(round_or_zero(v), splat(-0x1p63F)), splat(0x1p63F));
    const FloatVec multiple = hn::Round(hn::Mul(v, splat(0x1p-32F)));
    const FloatVec rest = hn::Sub(v, hn::Mul(multiple, splat(0x1p32F)));
    const auto all_ones_if = [](auto mask)
                                 HWY_ATTR { return bits_of(hn::VecFromMask(Floats(), mask)); };
    // A negative rest borrows from the high half.
    const IntVec high =
        hn::Add(hn::ConvertTo(Ints(), multiple), all_ones_if(hn::Lt(rest, splat(0.0F))));
    // A rest of 2^31 would saturate, but -2^31 has the same 32 bits.
    const FloatVec wrapped = hn::IfThenElse(hn::Eq(rest, splat(0x1p31F)), splat(-0x1p31F), rest);
    const IntVec low =
        hn::Or(hn::ConvertTo(Ints(), wrapped), all_ones_if(hn::Eq(v, splat(0x1p63F))));
    hn::StoreInterleaved2(low, high, Ints(), reinterpret_cast<int32_t*>(to));
  }
};

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
