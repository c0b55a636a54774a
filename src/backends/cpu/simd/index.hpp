// Rewrites a batch of sparse indices, a column at a time. Vectors have no 64-bit multiplication,
// so it is made of 32-bit ones. Numbers that are known to fit 32 bits need just one.
#pragma once

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

using Words = Full<uint64_t>;
using WordVec = hn::Vec<Words>;

HWY_INLINE WordVec word(int64_t value) { return hn::Set(Words(), static_cast<uint64_t>(value)); }
HWY_INLINE WordVec high_half(WordVec v) { return hn::ShiftRight<32>(v); }
HWY_INLINE WordVec low_half(WordVec v) { return hn::And(v, word(0xffffffff)); }

HWY_INLINE WordVec multiply_halves(WordVec a, WordVec b) {
  return hn::MulEven(hn::BitCast(Full<uint32_t>(), a), hn::BitCast(Full<uint32_t>(), b));
}

template <bool kWide>
HWY_INLINE WordVec multiply(WordVec a, WordVec b) {
  if constexpr (!kWide) return multiply_halves(a, b);
  const WordVec cross = hn::Add(multiply_halves(high_half(a), b), multiply_halves(a, high_half(b)));
  return hn::Add(multiply_halves(a, b), hn::ShiftLeft<32>(cross));
}

// The upper half of a product: of 64 bits by 64 if kWide, else of 32 by 32.
template <bool kWide>
HWY_INLINE WordVec multiply_high(WordVec a, WordVec b) {
  const WordVec carry = high_half(multiply_halves(a, b));
  if constexpr (!kWide) return carry;
  const WordVec middle = hn::Add(multiply_halves(high_half(a), b), carry);
  const WordVec cross = hn::Add(multiply_halves(a, high_half(b)), low_half(middle));
  return hn::Add(multiply_halves(high_half(a), high_half(b)),
                 hn::Add(high_half(middle), high_half(cross)));
}

// Works in place. It starts at the end, because the values take more room than they had.
inline void widen_column(std::byte* column) {
  const Full<int64_t> d;
  for (int64_t at = kColumnBytes - kBytes<Words>; at >= 0; at -= kBytes<Words>) {
    const auto narrow = load(hn::Rebind<int32_t, Full<int64_t>>(), column + at / 2);
    store(d, hn::PromoteTo(d, narrow), column + at);
  }
}

inline void narrow_column(std::byte* column) {
  const Full<uint32_t> d;
  for (int64_t at = 0; at < kColumnBytes; at += 2 * kBytes<Words>) {
    const auto upper = load(d, column + at + kBytes<Words>);
    store(d, hn::ConcatEven(d, upper, load(d, column + at)), column + at / 2);
  }
}

// An index is in range if neither it nor size - 1 - index is negative.
HWY_INLINE bool is_in_range(const std::byte* column, int64_t size) {
  const WordVec last = word(size - 1);
  WordVec below = word(0);
  WordVec above = word(0);
  RESTRIDE_UNROLL_4
  for (int64_t at = 0; at < kColumnBytes; at += kBytes<Words>) {
    const WordVec index = load(Words(), column + at);
    below = hn::Or(below, index);
    above = hn::Or(above, hn::Sub(last, index));
  }
  return hn::AllTrue(Words(), hn::Eq(hn::ShiftRight<63>(hn::Or(below, above)), word(0)));
}

HWY_INLINE void merge_column(std::byte* merged, int64_t size, const std::byte* column) {
  const Words d;
  const WordVec multiplier = word(size);
  RESTRIDE_UNROLL_4
  for (int64_t at = 0; at < kColumnBytes; at += kBytes<Words>) {
    const WordVec scaled = multiply<true>(load(d, merged + at), multiplier);
    store(d, hn::Add(scaled, load(d, column + at)), merged + at);
  }
}

// Leaves the quotients in `merged`.
template <bool kWide, bool kWideDivisor>
HWY_INLINE void split_column(std::byte* merged, const IndexDigit& digit, std::byte* remainders) {
  const Words d;
  const WordVec magic = hn::Set(d, kWide ? digit.divisor.magic : digit.divisor.magic32);
  const WordVec extent = word(digit.extent);
  const int shift = digit.divisor.shift;
  RESTRIDE_UNROLL_4
  for (int64_t at = 0; at < kColumnBytes; at += kBytes<Words>) {
    const WordVec n = load(d, merged + at);
    const WordVec t = multiply_high<kWide>(n, magic);
    const WordVec q = hn::ShiftRightSame(hn::Add(t, hn::ShiftRight<1>(hn::Sub(n, t))), shift);
    const WordVec rest = hn::Sub(n, multiply<kWideDivisor>(q, extent));
    store(d, kWide && !kWideDivisor ? low_half(rest) : rest, remainders + at);
    store(d, q, merged + at);
  }
}

// Gives a digit's values to its new axis. `written` has a bit for each axis that holds some.
inline void place_digit(const std::byte* values, const IndexDigit& digit, std::byte* new_columns,
                        uint32_t& written) {
  const Words d;
  std::byte* column = new_columns + digit.axis * kColumnBytes;
  const bool is_first = ((written >> digit.axis) & 1) == 0;
  written |= 1U << digit.axis;
  if (is_first && digit.weight == 1) {
    if (values != column) std::memcpy(column, values, kColumnBytes);
    return;
  }
  const WordVec weight = word(digit.weight);
  for (int64_t at = 0; at < kColumnBytes; at += kBytes<Words>) {
    const WordVec earlier = is_first ? word(0) : load(d, column + at);
    store(d, hn::Add(earlier, multiply<true>(load(d, values + at), weight)), column + at);
  }
}

HWY_INLINE bool is_wide(uint64_t value) { return value > UINT32_MAX; }

HWY_INLINE void rewrite_group(const IndexGroup& group, const Dims& shape, std::byte* old_columns,
                              std::byte* new_columns, uint32_t& written) {
  alignas(kLineBytes) std::byte spare[kColumnBytes];
  std::byte* merged = old_columns + group.axes[0] * kColumnBytes;
  uint64_t highest = shape[group.axes[0]] - 1;  // The greatest value in `merged`.
  for (int i = 1; i < group.axes.size(); ++i) {
    const int64_t size = shape[group.axes[i]];
    merge_column(merged, size, old_columns + group.axes[i] * kColumnBytes);
    highest = highest * size + (size - 1);
  }
  for (size_t place = group.digits.size() - 1; place > 0; --place) {
    const IndexDigit& digit = group.digits[place];
    const bool holds_some = ((written >> digit.axis) & 1) != 0;
    std::byte* values = holds_some ? spare : new_columns + digit.axis * kColumnBytes;
    if (is_wide(digit.extent)) {
      split_column<true, true>(merged, digit, values);
    } else if (is_wide(highest)) {
      split_column<true, false>(merged, digit, values);
    } else {
      split_column<false, false>(merged, digit, values);
    }
    highest /= digit.extent;
    place_digit(values, digit, new_columns, written);
  }
  place_digit(merged, group.digits[0], new_columns, written);
}

inline bool rewrite_indices(const IndexPlan& plan, std::byte* old_columns, std::byte* new_columns) {
  for (int axis = 0; axis < plan.src.rank; ++axis) {
    std::byte* column = old_columns + axis * kColumnBytes;
    if (plan.src.index_bytes == 4) widen_column(column);
    if (!is_in_range(column, plan.shape[axis])) return false;
  }
  uint32_t written = 0;
  for (const IndexGroup& group : plan.groups) {
    rewrite_group(group, plan.shape, old_columns, new_columns, written);
  }
  for (int axis = 0; axis < plan.dst.rank; ++axis) {
    std::byte* column = new_columns + axis * kColumnBytes;
    if (((written >> axis) & 1) == 0) std::memset(column, 0, kColumnBytes);
    if (plan.dst.index_bytes == 4) narrow_column(column);
  }
  return true;
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
