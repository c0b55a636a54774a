// A copy of a few bytes, whose number the compiler knows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __wasm_simd128__
#include <wasm_simd128.h>
#endif

namespace restride::cpu {

template <int64_t kBytes>
void move_bytes(const std::byte* src, std::byte* dst) {
#ifdef __wasm_simd128__
  // There clang expands memcpy to moves of 8 bytes, never to vectors.
  if constexpr (kBytes % 16 == 0) {
    for (int at = 0; at < kBytes; at += 16) wasm_v128_store(dst + at, wasm_v128_load(src + at));
    return;
  }
#endif
  std::memcpy(dst, src, kBytes);
}

}  // namespace restride::cpu
