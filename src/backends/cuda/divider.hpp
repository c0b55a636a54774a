// Division by a number that is known before the launch. A GPU has no instruction that divides.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace restride::cuda {

__host__ __device__ inline uint32_t multiply_high(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  return __umulhi(a, b);
#else
  return static_cast<uint32_t>(uint64_t{a} * b >> 32);
#endif
}

__host__ __device__ inline uint64_t multiply_high(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  constexpr uint64_t kLow = UINT32_MAX;
  const uint64_t middle = (a >> 32) * (b & kLow) + ((a & kLow) * (b & kLow) >> 32);
  const uint64_t carry = ((a & kLow) * (b >> 32) + (middle & kLow)) >> 32;
  return (a >> 32) * (b >> 32) + (middle >> 32) + carry;
#endif
}

// Index is uint32_t or uint64_t. The top bit of a dividend must be clear.
template <class Index>
struct Divider {
  Index value = 1;
  Index magic = 0;
  int shift = 0;

  static Divider by(int64_t divisor);

  // Divides n in place, and returns the remainder.
  __host__ __device__ Index take_digit(Index& n) const {
    const Index quotient = (multiply_high(n, magic) + n) >> shift;
    const Index digit = n - quotient * value;
    n = quotient;
    return digit;
  }
};

template <>
Divider<uint32_t> Divider<uint32_t>::by(int64_t divisor);
template <>
Divider<uint64_t> Divider<uint64_t>::by(int64_t divisor);

// base/arithmetic.hpp has these too, but needs fmt, which nvcc cannot parse.
constexpr int64_t divide_up(int64_t n, int64_t divisor) { return (n + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t n, int64_t multiple) {
  return divide_up(n, multiple) * multiple;
}

}  // namespace restride::cuda
