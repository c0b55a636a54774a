// WebAssembly instructions that Highway 1.0.3 does not use: it shuffles bytes one at a time, which
// is ten times as slow, and cannot convert between float and double. Overload resolution prefers
// these functions to its templates, in its own calls too.
#pragma once

#include "backends/cpu/simd/highway.hpp"

#if HWY_TARGET == HWY_WASM
namespace hwy::HWY_NAMESPACE {

HWY_INLINE Vec128<int8_t> TableLookupBytes(Vec128<int8_t> bytes, Vec128<int8_t> picks) {
  return {wasm_i8x16_swizzle(bytes.raw, picks.raw)};
}

HWY_INLINE Vec128<uint8_t> TableLookupBytes(Vec128<uint8_t> bytes, Vec128<uint8_t> picks) {
  return {wasm_i8x16_swizzle(bytes.raw, picks.raw)};
}

// The instruction itself gives 0 for a pick past the vector.
HWY_INLINE Vec128<uint8_t> TableLookupBytesOr0(Vec128<uint8_t> bytes, Vec128<uint8_t> picks) {
  return TableLookupBytes(bytes, picks);
}

HWY_INLINE Vec128<float, 2> DemoteTo(Simd<float, 2, 0> /*d*/, Vec128<double> v) {
  return {wasm_f32x4_demote_f64x2_zero(v.raw)};
}

HWY_INLINE Vec128<double> PromoteTo(Simd<double, 2, 0> /*d*/, Vec128<float, 2> v) {
  return {wasm_f64x2_promote_low_f32x4(v.raw)};
}

}  // namespace hwy::HWY_NAMESPACE
#endif
