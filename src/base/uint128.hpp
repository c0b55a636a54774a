// The few 128-bit operations that huge sparse shapes need. Not every compiler has such a type.
#pragma once

#include <compare>
#include <cstdint>

namespace restride {

struct Uint128 {
  uint64_t high = 0;
  uint64_t low = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the implied comparison with 0.
  friend auto operator<=>(const Uint128&, const Uint128&) = default;
};

inline Uint128 wide_product(uint64_t a, uint64_t b) {
#ifdef __SIZEOF_INT128__
  const auto product = __extension__ static_cast<unsigned __int128>(a) * b;
  return {static_cast<uint64_t>(product >> 64), static_cast<uint64_t>(product)};
#else
  constexpr uint64_t kHalf = 0xffffffff;
  const uint64_t middle = (a >> 32) * (b & kHalf) + ((a & kHalf) * (b & kHalf) >> 32);
  const uint64_t cross = (a & kHalf) * (b >> 32) + (middle & kHalf);
  return {(a >> 32) * (b >> 32) + (middle >> 32) + (cross >> 32), a * b};
#endif
}

// n * factor + addend, modulo 2^128.
inline Uint128 multiply_add(Uint128 n, uint64_t factor, uint64_t addend) {
  Uint128 result = wide_product(n.low, factor);
  result.low += addend;
  result.high += n.high * factor + (result.low < addend ? 1 : 0);
  return result;
}

// Divides n in place, and returns the remainder.
uint64_t divide(Uint128& n, uint64_t divisor);

}  // namespace restride
