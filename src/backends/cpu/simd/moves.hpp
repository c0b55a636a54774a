// Moves of a few bytes, and prefetches. They need no particular instruction set.
#pragma once

#include <cstring>

#include "backends/cpu/simd/simd.hpp"

#ifdef __wasm_simd128__
#include <wasm_simd128.h>
#endif

// g++ drops a call to a function that only prefetches, unless the function is inlined.
#if defined(__GNUC__) || defined(__clang__)
#define RESTRIDE_INLINE [[gnu::always_inline]] inline
#define RESTRIDE_UNROLL_4 _Pragma("GCC unroll 4")
#else
#define RESTRIDE_INLINE inline
#define RESTRIDE_UNROLL_4
#endif

namespace restride::cpu {

RESTRIDE_INLINE uintptr_t address_of(const std::byte* at) {
  return reinterpret_cast<uintptr_t>(at);
}

// Hides how a pointer came about. To save an addition, a compiler would otherwise keep a pointer to
// each row that is reached from it, and run out of registers.
template <class Byte>
RESTRIDE_INLINE Byte* as_base(Byte* at) {
#if (defined(__GNUC__) || defined(__clang__)) && !defined(__wasm__)
  asm("" : "+r"(at));
#endif
  return at;
}

// The line may lie outside the tensor, where no pointer may be moved.
RESTRIDE_INLINE void prefetch([[maybe_unused]] const std::byte* base,
                              [[maybe_unused]] int64_t offset) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(
      reinterpret_cast<const void*>(address_of(base) + static_cast<uintptr_t>(offset)));
#endif
}

// Prefetches `bytes` at `ahead` of an address, unless that is 0.
RESTRIDE_INLINE void prefetch_ahead(const std::byte* base, int64_t ahead, int64_t bytes = 1) {
  if (ahead == 0) return;
  for (int64_t line = 0; line < bytes; line += kLineBytes) prefetch(base, ahead + line);
}

template <int64_t kBytes>
RESTRIDE_INLINE void move_bytes(const std::byte* src, std::byte* dst) {
#ifdef __wasm_simd128__
  // For WebAssembly, clang expands memcpy to moves of 8 bytes and never to vectors.
  if constexpr (kBytes % 16 == 0) {
    for (int at = 0; at < kBytes; at += 16) wasm_v128_store(dst + at, wasm_v128_load(src + at));
    return;
  }
#endif
  std::memcpy(dst, src, kBytes);
}

// From kWidth to twice as many bytes, as two moves that may overlap.
template <int64_t kWidth>
RESTRIDE_INLINE void move_ends(const std::byte* src, std::byte* dst, int64_t bytes) {
  move_bytes<kWidth>(src, dst);
  move_bytes<kWidth>(src + bytes - kWidth, dst + bytes - kWidth);
}

// From 1 to 2 * kWidth bytes.
template <int64_t kWidth>
RESTRIDE_INLINE void move_few(const std::byte* src, std::byte* dst, int64_t bytes) {
  if constexpr (kWidth > 1) {
    if (bytes < kWidth) return move_few<kWidth / 2>(src, dst, bytes);
  }
  move_ends<kWidth>(src, dst, bytes);
}

// What `choose` gives for the unsigned integer of this size, if there is one.
template <class Choose>
Routine with_size(int64_t bytes, const Choose& choose) {
  if (bytes == 1) return choose(uint8_t{});
  if (bytes == 2) return choose(uint16_t{});
  if (bytes == 4) return choose(uint32_t{});
  return bytes == 8 ? choose(uint64_t{}) : nullptr;
}

}  // namespace restride::cpu
