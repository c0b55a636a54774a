// WebAssembly instructions that Highway 1.0.3 does not use: it shuffles bytes one at a time, which
// is ten times as slow, and has no arithmetic on doubles. Overload resolution prefers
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

using Doubles = Vec128<double>;
HWY_INLINE Doubles Set(Simd<double, 2, 0> /*d*/, double x) { return {wasm_f64x2_splat(x)}; }
HWY_INLINE Doubles Add(Doubles a, Doubles b) { return {wasm_f64x2_add(a.raw, b.raw)}; }
HWY_INLINE Doubles Sub(Doubles a, Doubles b) { return {wasm_f64x2_sub(a.raw, b.raw)}; }
HWY_INLINE Doubles Mul(Doubles a, Doubles b) { return {wasm_f64x2_mul(a.raw, b.raw)}; }
HWY_INLINE Doubles Div(Doubles a, Doubles b) { return {wasm_f64x2_div(a.raw, b.raw)}; }
HWY_INLINE Doubles Round(Doubles v) { return {wasm_f64x2_nearest(v.raw)}; }

}  // namespace hwy::HWY_NAMESPACE
#endif
