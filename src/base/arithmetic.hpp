// Arithmetic on sizes that refuses to wrap.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <limits>

#include "base/check.hpp"

namespace restride {

inline constexpr int64_t kInt64Max = std::numeric_limits<int64_t>::max();

// Results stay within [-max, max], so that any of them can be negated.
inline bool product_fits(int64_t a, int64_t b) {
#if defined(__GNUC__) || defined(__clang__)
  int64_t product = 0;
  return !__builtin_mul_overflow(a, b, &product) && product >= -kInt64Max;
#else
  if (a == 0 || b == 0) return true;
  return a >= -kInt64Max && b >= -kInt64Max && std::abs(a) <= kInt64Max / std::abs(b);
#endif
}

[[noreturn]] RESTRIDE_NOINLINE inline void fail_to_count(int64_t a, const char* operation,
                                                         int64_t b) {
  fail("{} {} {} exceeds the 64-bit limit on sizes", a, operation, b);
}

inline int64_t checked_mul(int64_t a, int64_t b) {
  if (!product_fits(a, b)) fail_to_count(a, "times", b);
  return a * b;
}

inline int64_t checked_add(int64_t a, int64_t b) {
  if (b > 0 ? a > kInt64Max - b : a < -kInt64Max - b) fail_to_count(a, "plus", b);
  return a + b;
}

inline int64_t checked_product(const Dims& sizes) {
  int64_t product = 1;
  for (const int64_t size : sizes) product = checked_mul(product, size);
  return product;
}

// Whether `outer == inner * extent`: one step of the outer stride continues the inner loop.
inline bool continues(int64_t outer, int64_t inner, int64_t extent) {
  return product_fits(inner, extent) && outer == inner * extent;
}

// These two take a >= 0 and b > 0.
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

}  // namespace restride
