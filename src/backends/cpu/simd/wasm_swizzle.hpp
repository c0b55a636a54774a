// Highway 1.0.3 shuffles WebAssembly's bytes one at a time, which is ten times as slow as the
// instruction. Overload resolution prefers these to its templates, in its own calls too.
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

}  // namespace hwy::HWY_NAMESPACE
#endif
