// Rounding from one type to another, just once. The scalar definition of Convert, the CPU's
// routines and CUDA's kernels all use these.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#ifdef __CUDACC__
#define RESTRIDE_ANYWHERE __host__ __device__
#else
#define RESTRIDE_ANYWHERE
#endif

namespace restride {

// Device code may use these constants, but may not call the functions.
template <class T>
inline constexpr T kLowest = std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T kHighest = std::numeric_limits<T>::max();

// The nearest integer of a type, and the even one on a tie. NaN gives 0.
template <class To, class From>
RESTRIDE_ANYWHERE To saturate(From x) {
  if constexpr (std::is_floating_point_v<From>) {
    // Where a float cannot hold the highest integer, that rounds up to the first that is too high.
    if (x >= static_cast<From>(kHighest<To>)) return kHighest<To>;
    if (x <= static_cast<From>(kLowest<To>)) return kLowest<To>;
    return std::isnan(x) ? To{0} : static_cast<To>(std::rint(x));
  } else {
    if constexpr (std::is_signed_v<From>) {
      constexpr auto kLeast = static_cast<int64_t>(kLowest<To>);  // NOLINT(*-signed-char-misuse)
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number.
      if (x < 0) return x < kLeast ? kLowest<To> : static_cast<To>(x);
    }
    constexpr auto kGreatest = static_cast<uint64_t>(kHighest<To>);
    return static_cast<uint64_t>(x) > kGreatest ? kHighest<To> : static_cast<To>(x);
  }
}

// Rounding twice goes wrong where the first rounding lands on a tie of the second. Rounding to odd
// does not: it cuts the low bits off, and sets the last bit that is left if any of them was set.
template <int kBits, class Integer>
RESTRIDE_ANYWHERE Integer cut_to_odd(Integer x) {
  constexpr Integer kCut = (Integer{1} << kBits) - 1;
  return (x | ((x & kCut) + kCut)) & ~kCut;
}

// The bits to cut off a double on its way through float to a type of 8 or 16 bits. A float holds
// the rest exactly. bfloat16 keeps fewer, since its subnormals are a float's subnormals too.
RESTRIDE_ANYWHERE constexpr int bits_to_cut(bool is_bfloat16) { return is_bfloat16 ? 41 : 29; }

template <int kBits>
RESTRIDE_ANYWHERE float to_odd_float(double x) {
  uint64_t bits = 0;
  memcpy(&bits, &x, sizeof x);
  bits = cut_to_odd<kBits>(bits);
  memcpy(&x, &bits, sizeof x);
  return static_cast<float>(x);
}

// An integer as a double, on its way to a shorter float.
template <class Integer>
RESTRIDE_ANYWHERE double to_odd_double(Integer x) {
  const auto nearest = static_cast<double>(x);
  if constexpr (sizeof(Integer) == 8) {
    if (std::fabs(nearest) >= 0x1p53) return static_cast<double>(cut_to_odd<11>(x));
  }
  return nearest;
}

}  // namespace restride
