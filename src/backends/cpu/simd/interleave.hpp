// Turns rows into pixels and back. Highway has the shuffles for 2, 3 and 4 rows, and blend.hpp for
// more. A job lists the rows, which have `bytes` each, on their side. It repeats in its two loops.
#pragma once

#include "backends/cpu/simd/blend.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

template <class D, size_t kRows>
HWY_INLINE void store_pixels(D d, hn::Vec<D> (&v)[kRows], std::byte* pixels) {
  auto* to = reinterpret_cast<hn::TFromD<D>*>(pixels);
  if constexpr (kRows == 2) hn::StoreInterleaved2(v[0], v[1], d, to);
  if constexpr (kRows == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, to);
  if constexpr (kRows == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, to);
  if constexpr (kRows > 4) {
    BlendedRows<D, kRows>::interleave(v);
    // The pixels are all the lower lanes, then all the upper ones.
    RESTRIDE_UNROLL
    for (size_t i = 0; i < kRows; ++i, pixels += kBytes<D>) {
      if constexpr (kBytes<D> == kLaneBytes) {
        store(d, v[i], pixels);
      } else {
        const auto first = v[2 * i % kRows];
        const auto second = v[(2 * i + 1) % kRows];
        if (2 * i + 1 < kRows) store(d, hn::ConcatLowerLower(d, second, first), pixels);
        if (2 * i + 1 == kRows) store(d, hn::ConcatUpperLower(d, second, first), pixels);
        if (2 * i + 1 > kRows) store(d, hn::ConcatUpperUpper(d, second, first), pixels);
      }
    }
  }
}

template <class D, size_t kRows>
HWY_INLINE void load_pixels(D d, const std::byte* pixels, hn::Vec<D> (&v)[kRows]) {
  const auto* from = reinterpret_cast<const hn::TFromD<D>*>(pixels);
  if constexpr (kRows == 2) hn::LoadInterleaved2(d, from, v[0], v[1]);
  if constexpr (kRows == 3) hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
  if constexpr (kRows == 4) hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
  if constexpr (kRows > 4) {
    RESTRIDE_UNROLL
    for (size_t i = 0; i < kRows; ++i) {
      v[i] = load_lanes(d, EvenPlaces{pixels + i * kLaneBytes, kRows * kLaneBytes});
    }
    BlendedRows<D, kRows>::deinterleave(v);
  }
}

// Moves one vector of every row. `x` is the byte offset within the rows.
template <bool kInterleaves, class D, size_t kRows>
HWY_INLINE void move_vectors(D d, const int64_t (&rows)[kRows], int64_t x, const std::byte* src,
                             std::byte* dst) {
  hn::Vec<D> v[kRows];
  if constexpr (kInterleaves) {
    RESTRIDE_UNROLL
    for (size_t i = 0; i < kRows; ++i) v[i] = load(d, src + rows[i] + x);
    store_pixels(d, v, dst + x * kRows);
  } else {
    load_pixels(d, src + x * kRows, v);
    RESTRIDE_UNROLL
    for (size_t i = 0; i < kRows; ++i) store(d, v[i], dst + rows[i] + x);
  }
}

template <bool kInterleaves, class T, int kRows>
void move_rows(const Job& job, const std::byte* src, std::byte* dst, const Context& context) {
  const TwoLanes<T> d;
  constexpr int64_t kVector = kBytes<decltype(d)>;
  const int64_t bytes = job.bytes;
  const Loop inner = job.inner;
  const int64_t rows_ahead = kInterleaves ? context.src_ahead : context.dst_ahead;
  const int64_t pixels_ahead = kInterleaves ? context.dst_ahead : context.src_ahead;
  int64_t rows[kRows];
  std::copy_n(job.sources.begin(), kRows, rows);
  for (int64_t r = 0; r < job.repeat.extent; ++r) {
    const std::byte* from = src + r * job.repeat.src_stride;
    std::byte* to = dst + r * job.repeat.dst_stride;
    for (int64_t i = 0; i < inner.extent; ++i) {
      const std::byte* in = from + i * inner.src_stride;
      std::byte* out = to + i * inner.dst_stride;
      for (int64_t x = 0; x < bytes; x += kVector) {
        if ((rows_ahead | pixels_ahead) != 0 && x % kLineBytes == 0) {
          prefetch_rows((kInterleaves ? in : out) + x, rows, rows_ahead);
          prefetch_ahead((kInterleaves ? out : in) + x * kRows, pixels_ahead, kRows * kLineBytes);
        }
        move_vectors<kInterleaves>(d, rows, std::min(x, bytes - kVector), in, out);
      }
    }
  }
}

template <bool kInterleaves, class T, int kRows = 2>
Routine routine_for_rows(int64_t rows) {
  if constexpr (kRows <= kMaxRows) {
    if (rows == kRows) return move_rows<kInterleaves, T, kRows>;
    return routine_for_rows<kInterleaves, T, kRows + 1>(rows);
  } else {
    return nullptr;
  }
}

template <bool kInterleaves>
Routine interleave_routine(int64_t element_bytes, int64_t rows) {
  return with_size(element_bytes,
                   [rows]<class T>(T) { return routine_for_rows<kInterleaves, T>(rows); });
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
