// How each type that has vector routines becomes floats, and is made from them.
#pragma once

#include "backends/cpu/simd/highway.hpp"
#include "base/rounding.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

using Floats = Full<float>;
using Doubles = Full<double>;
using Ints = Full<int32_t>;
using Shorts = hn::Rebind<int16_t, Floats>;
using FloatVec = hn::Vec<Floats>;
using IntVec = hn::Vec<Ints>;

// Elements are converted a piece at a time: as many as fill this vector of bytes.
using PieceBytes = TwoLanes<uint8_t>;
inline constexpr int64_t kPiece = kCount<PieceBytes>;
template <class D>
using Piece = hn::Vec<D>[kPiece / kCount<D>];
inline constexpr int kParts = kPiece / kCount<Floats>;

// On the other instruction sets, Highway 1.0.3 truncates to float16 and loses its infinities.
inline constexpr bool kHasFloat16 =
    HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;

HWY_INLINE IntVec splat(int32_t value) { return hn::Set(Ints(), value); }
HWY_INLINE FloatVec splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE IntVec bits_of(FloatVec v) { return hn::BitCast(Ints(), v); }
HWY_INLINE FloatVec from_bits(IntVec v) { return hn::BitCast(Floats(), v); }

// The bits from kBits up are those of the nearest number that has no lower ones.
template <int kBits>
HWY_INLINE IntVec round_to_even(IntVec bits) {
  const IntVec odd = hn::And(hn::ShiftRight<kBits>(bits), splat(1));
  return hn::Add(hn::Add(bits, splat((1 << (kBits - 1)) - 1)), odd);
}

template <class T>
HWY_INLINE IntVec load_ints(const std::byte* from) {
  return hn::PromoteTo(Ints(), load(hn::Rebind<T, Ints>(), from));
}

HWY_INLINE FloatVec decode_float16(hn::Vec<Shorts> bits) {
  if constexpr (kHasFloat16) {
    return hn::PromoteTo(Floats(), hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(), bits));
  } else {
    const IntVec half = hn::PromoteTo(Ints(), bits);
    const IntVec magnitude = hn::And(half, splat(0x7fff));
    IntVec wide = hn::Add(hn::ShiftLeft<13>(magnitude), splat((127 - 15) << 23));
    wide = hn::Or(wide, hn::IfThenElseZero(hn::Gt(magnitude, splat(0x7bff)), splat(0x7f800000)));
    const FloatVec subnormal = hn::Mul(hn::ConvertTo(Floats(), magnitude), splat(0x1p-24F));
    wide = hn::IfThenElse(hn::Lt(magnitude, splat(0x400)), bits_of(subnormal), wide);
    return from_bits(hn::Or(wide, hn::And(half, splat(INT32_MIN))));
  }
}

template <class T>
HWY_INLINE FloatVec read_floats(const std::byte* from) {
  if constexpr (std::is_same_v<T, float>) {
    return load(Floats(), from);
  } else if constexpr (std::is_same_v<T, int32_t>) {
    return hn::ConvertTo(Floats(), load(Ints(), from));
  } else if constexpr (std::is_integral_v<T>) {
    return hn::ConvertTo(Floats(), load_ints<T>(from));
  } else if constexpr (std::is_same_v<T, Bool>) {
    return hn::ConvertTo(Floats(), hn::Min(load_ints<uint8_t>(from), splat(1)));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return from_bits(hn::ShiftLeft<16>(load_ints<uint16_t>(from)));
  } else if constexpr (std::is_same_v<T, Float16>) {
    return decode_float16(load(Shorts(), from));
  } else {
    const auto byte = hn::PromoteTo(Shorts(), load(hn::Rebind<int8_t, Floats>(), from));
    if constexpr (std::is_same_v<T, Float8E5M2>) return decode_float16(hn::ShiftLeft<8>(byte));
    // In a float16's fields, these bits are worth 2^-8 of their value. Only those of a NaN carry
    // into the exponent's top bit, which has to be set for it and clear otherwise.
    const auto half = hn::ShiftLeft<7>(byte);
    const auto top = hn::And(hn::Add(half, hn::Set(Shorts(), 0x80)), hn::Set(Shorts(), 0x4000));
    return hn::Mul(decode_float16(hn::Xor(half, top)), splat(0x1p8F));
  }
}

// The bits of the nearest float that has so many of fraction and this bias. `highest` caps them.
template <int kBits, int kFraction, int kBias>
HWY_INLINE IntVec encode_float(FloatVec v, int32_t highest) {
  constexpr float kLeastNormal = 1.0F / (1 << (kBias - 1));
  // Adding this rounds a subnormal, and leaves its bits at the low end.
  constexpr float kShifter = kLeastNormal * (1 << (23 - kFraction));
  const IntVec magnitude = bits_of(hn::Abs(v));
  const IntVec rebiased = hn::Sub(magnitude, splat((127 - kBias) << 23));
  IntVec bits = hn::Min(hn::ShiftRight<23 - kFraction>(round_to_even<23 - kFraction>(rebiased)),
                        splat(highest));
  const IntVec subnormal =
      hn::Sub(bits_of(hn::Add(hn::Abs(v), splat(kShifter))), bits_of(splat(kShifter)));
  bits = hn::IfThenElse(hn::Lt(magnitude, bits_of(splat(kLeastNormal))), subnormal, bits);
  bits = hn::IfThenElse(hn::Gt(magnitude, splat(0x7f800000)), splat((1 << (kBits - 1)) - 1), bits);
  return hn::Or(bits, hn::And(hn::ShiftRight<32 - kBits>(bits_of(v)), splat(1 << (kBits - 1))));
}

// Integers that narrow, with saturation, to the bits of a T of 8 or 16 bits.
template <class T>
HWY_INLINE IntVec encode(FloatVec v) {
  if constexpr (std::is_same_v<T, Float16>) {
    return encode_float<16, 10, 15>(v, 0x7c00);
  } else if constexpr (std::is_same_v<T, Float8E5M2>) {
    return encode_float<8, 2, 15>(v, 0x7b);
  } else if constexpr (std::is_same_v<T, Float8E4M3FN>) {
    return encode_float<8, 3, 7>(v, 0x7e);
  } else {
    if constexpr (std::is_signed_v<T>) v = hn::IfThenElseZero(hn::Eq(v, v), v);
#if HWY_ARCH_X86
    // The minimum keeps a NaN. That becomes the lowest integer, as does any number below it.
    const auto capped = hn::Min(splat(float{kHighest<T>}), v).raw;
#endif
#if HWY_TARGET == HWY_AVX3
    return {_mm512_maskz_cvtps_epi32(0xffff, capped)};
#elif HWY_TARGET == HWY_AVX2
    return {_mm256_cvtps_epi32(capped)};
#elif HWY_ARCH_X86
    return {_mm_cvtps_epi32(capped)};
#else
    return hn::NearestInt(v);  // It saturates, and gives 0 for NaN.
#endif
  }
}

// Each lane gets four bytes from each vector's. T is int8_t, or a type whose bits count as
// unsigned.
template <class T>
HWY_INLINE hn::Vec<Bytes> pack_lanes(IntVec a, IntVec b, IntVec c, IntVec d) {
#if HWY_TARGET == HWY_AVX3
  const __m512i low = _mm512_packs_epi32(a.raw, b.raw);
  const __m512i high = _mm512_packs_epi32(c.raw, d.raw);
  return {std::is_signed_v<T> ? _mm512_packs_epi16(low, high) : _mm512_packus_epi16(low, high)};
#elif HWY_TARGET == HWY_AVX2
  const __m256i low = _mm256_packs_epi32(a.raw, b.raw);
  const __m256i high = _mm256_packs_epi32(c.raw, d.raw);
  return {std::is_signed_v<T> ? _mm256_packs_epi16(low, high) : _mm256_packus_epi16(low, high)};
#elif HWY_ARCH_X86
  const __m128i low = _mm_packs_epi32(a.raw, b.raw);
  const __m128i high = _mm_packs_epi32(c.raw, d.raw);
  return {std::is_signed_v<T> ? _mm_packs_epi16(low, high) : _mm_packus_epi16(low, high)};
#elif HWY_ARCH_WASM
  const v128_t low = wasm_i16x8_narrow_i32x4(a.raw, b.raw);
  const v128_t high = wasm_i16x8_narrow_i32x4(c.raw, d.raw);
  return {std::is_signed_v<T> ? wasm_i8x16_narrow_i16x8(low, high)
                              : wasm_u8x16_narrow_i16x8(low, high)};
#else
  using Byte = std::conditional_t<std::is_signed_v<T>, int8_t, uint8_t>;
  const Full<int16_t> words;
  const hn::Rebind<Byte, decltype(words)> half;
  const auto low = hn::Combine(words, hn::DemoteTo(Shorts(), b), hn::DemoteTo(Shorts(), a));
  const auto high = hn::Combine(words, hn::DemoteTo(Shorts(), d), hn::DemoteTo(Shorts(), c));
  return hn::BitCast(Bytes(),
                     hn::Combine(Full<Byte>(), hn::DemoteTo(half, high), hn::DemoteTo(half, low)));
#endif
}

template <class T>
HWY_INLINE hn::Vec<PieceBytes> pack_bytes(const Piece<Floats>& v) {
  const auto bytes = pack_lanes<T>(encode<T>(v[0]), encode<T>(v[1]), encode<T>(v[2 % kParts]),
                                   encode<T>(v[3 % kParts]));
#if HWY_TARGET == HWY_AVX3
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 0, 0, 0, 0, 0, 0, 0, 0);
  return hn::LowerHalf(hn::Vec<Bytes>{_mm512_maskz_permutexvar_epi32(0xffff, order, bytes.raw)});
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_permutevar8x32_epi32(bytes.raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
  return bytes;
#endif
}

HWY_INLINE hn::Vec<Full<uint16_t>> rounded_to_upper_halves(FloatVec v) {
  const IntVec nan = bits_of(hn::VecFromMask(Floats(), hn::IsNaN(v)));
  return hn::BitCast(Full<uint16_t>(), hn::Or(round_to_even<16>(bits_of(v)), nan));
}

template <class T>
HWY_INLINE void write_floats(FloatVec v, std::byte* to) {
  if constexpr (std::is_same_v<T, float>) {
    store(Floats(), v, to);
  } else if constexpr (std::is_same_v<T, int32_t>) {
    // Highway's ConvertTo saturates.
    store(Ints(), hn::ConvertTo(Ints(), hn::IfThenElseZero(hn::Eq(v, v), hn::Round(v))), to);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    const Full<uint16_t> d;
    const auto halves = rounded_to_upper_halves(v);
    store(hn::Half<decltype(d)>(), hn::LowerHalf(hn::ConcatOdd(d, halves, halves)), to);
  } else if constexpr (std::is_same_v<T, Float16> && kHasFloat16) {
    const hn::Rebind<hwy::float16_t, Floats> d;
    hn::StoreU(hn::DemoteTo(d, v), d, reinterpret_cast<hwy::float16_t*>(to));
  } else {
    const hn::Rebind<std::conditional_t<std::is_signed_v<T>, int16_t, uint16_t>, Floats> d;
    store(d, hn::DemoteTo(d, encode<T>(v)), to);
  }
}

template <class T>
HWY_INLINE void write_piece(const Piece<Floats>& v, std::byte* to) {
  if constexpr (sizeof(T) == 1) {
    store(PieceBytes(), pack_bytes<T>(v), to);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    const Full<uint16_t> d;
    RESTRIDE_UNROLL
    for (int i = 0; i < kParts; i += 2, to += kBytes<decltype(d)>) {
      store(d, hn::ConcatOdd(d, rounded_to_upper_halves(v[i + 1]), rounded_to_upper_halves(v[i])),
            to);
    }
  } else {
    RESTRIDE_UNROLL
    for (int i = 0; i < kParts; ++i) write_floats<T>(v[i], to + i * kCount<Floats> * sizeof(T));
  }
}

// Floats that round to the T that the doubles would. base/rounding.hpp says why.
template <class T>
HWY_INLINE hn::Vec<hn::Half<Floats>> narrow_doubles(hn::Vec<Doubles> v) {
  if constexpr (!std::is_same_v<T, float>) {
    const Full<uint64_t> d;
    const auto cut = hn::Set(d, (uint64_t{1} << bits_to_cut(std::is_same_v<T, BFloat16>)) - 1);
    const auto bits = hn::BitCast(d, v);
    v = hn::BitCast(Doubles(), hn::AndNot(cut, hn::Or(bits, hn::Add(hn::And(bits, cut), cut))));
  }
  return hn::DemoteTo(hn::Half<Floats>(), v);
}

template <class T>
HWY_INLINE FloatVec narrow_doubles(hn::Vec<Doubles> lower, hn::Vec<Doubles> upper) {
  return hn::Combine(Floats(), narrow_doubles<T>(upper), narrow_doubles<T>(lower));
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
