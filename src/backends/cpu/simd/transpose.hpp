// Transposes squares of 16 bytes a side in registers. A vector of two lanes holds two squares.
// They lie one above the other where possible, so that stores are whole vectors, or else side by
// side.
#pragma once

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

template <class T>
inline constexpr int64_t kSide = kCount<OneLane<T>>;

// Source rows that lie anywhere.
struct ListedRows {
  const std::byte* base;
  const int64_t* offsets;
  HWY_INLINE const std::byte* operator[](int64_t row) const { return base + offsets[row]; }
  HWY_INLINE ListedRows from(int64_t row) const { return {base, offsets + row}; }
};

// Source rows of one cache line each, end to end.
struct PackedRows {
  const std::byte* base;
  HWY_INLINE const std::byte* operator[](int64_t row) const { return base + row * kLineBytes; }
  HWY_INLINE PackedRows from(int64_t row) const { return {(*this)[row]}; }
};

// Writes kVectors vectors to each of a square's destination rows.
template <class T, int kVectors, class Rows>
HWY_INLINE void transpose_stack(Rows rows, std::byte* dst, const int64_t* dst_rows) {
  const Full<T> d;
  constexpr int64_t kUpperLane = kCount<Full<T>> - kSide<T>;
  hn::Vec<Full<T>> v[kVectors][kSide<T>];
  RESTRIDE_UNROLL
  for (int s = 0; s < kVectors; ++s, rows = rows.from(kCount<Full<T>>)) {
    RESTRIDE_UNROLL
    for (int64_t i = 0; i < kSide<T>; ++i) v[s][i] = load_lanes(d, rows[i], rows[kUpperLane + i]);
    riffle<kSide<T>>(d, v[s]);
  }
  RESTRIDE_UNROLL
  for (int64_t i = 0; i < kSide<T>; ++i) {
    std::byte* to = dst + dst_rows[i];
    RESTRIDE_UNROLL
    for (int s = 0; s < kVectors; ++s) store(d, v[s][i], to + s * kBytes<Full<T>>);
  }
}

// Goes down a column of squares, so that a few destination rows are written in order. Stores that
// alternate among many rows wait for their lines one by one, and are three times slower.
template <class T, class Rows>
HWY_INLINE void transpose_column(Rows rows, int64_t height, std::byte* dst,
                                 const int64_t* dst_rows) {
  constexpr int64_t kVector = kCount<Full<T>>;
  int64_t y = 0;
  for (; y + 2 * kVector <= height; y += 2 * kVector) {
    transpose_stack<T, 2>(rows.from(y), dst + y * sizeof(T), dst_rows);
  }
  for (; y < height; y += kVector) {
    y = std::min(y, height - kVector);
    transpose_stack<T, 1>(rows.from(y), dst + y * sizeof(T), dst_rows);
  }
}

template <class T>
HWY_NOINLINE void transpose_tall(const TransposeJob& job, const std::byte* src, std::byte* dst) {
  const auto height = std::ssize(job.src_rows);
  const auto width = std::ssize(job.dst_rows);
  for (int64_t x = 0; x < width; x = next_start(x, kSide<T>, width)) {
    const ListedRows rows{src + x * sizeof(T), job.src_rows.data()};
    transpose_column<T>(rows, height, dst, job.dst_rows.data() + x);
  }
}

// First packs a line of each source row. That tight loop has many cache misses under way at once,
// and reads each line just once even if the rows are a power of two apart and share a cache set.
template <class T>
HWY_NOINLINE void transpose_packed(const TransposeJob& job, const std::byte* src, std::byte* dst) {
  constexpr int64_t kStrip = kLineBytes / sizeof(T);
  constexpr int64_t kMostRows = 128;
  alignas(kLineBytes) std::byte strip[kMostRows * kLineBytes];
  const auto height = std::ssize(job.src_rows);
  const auto width = std::ssize(job.dst_rows);
  const int64_t* src_rows = job.src_rows.data();
  for (int64_t top = 0; top < height; top += kMostRows) {
    top = std::min(top, height - kCount<Full<T>>);
    const int64_t rows = std::min(kMostRows, height - top);
    for (int64_t x = 0; x < width;) {
      const int64_t left = std::min(x, width - kStrip);
      for (int64_t y = 0; y < rows; ++y) {
        copy_line(src + src_rows[top + y] + left * sizeof(T), strip + y * kLineBytes);
      }
      for (; x < left + kStrip; x += kSide<T>) {
        x = std::min(x, width - kSide<T>);
        transpose_column<T>(PackedRows{strip + (x - left) * sizeof(T)}, rows, dst + top * sizeof(T),
                            job.dst_rows.data() + x);
      }
    }
  }
}

// As many squares side by side as D has lanes.
template <class D, class T = hn::TFromD<D>>
HWY_INLINE void transpose_wide(D d, const TransposeJob& job, const std::byte* src, std::byte* dst) {
  const auto height = std::ssize(job.src_rows);
  const auto width = std::ssize(job.dst_rows);
  const int64_t* src_rows = job.src_rows.data();
  const int64_t* dst_rows = job.dst_rows.data();
  for (int64_t x = 0; x < width; x = next_start(x, kCount<D>, width)) {
    for (int64_t y = 0; y < height; y = next_start(y, kSide<T>, height)) {
      std::byte* to = dst + y * sizeof(T);
      hn::Vec<D> v[kSide<T>];
      RESTRIDE_UNROLL
      for (int64_t i = 0; i < kSide<T>; ++i) v[i] = load(d, src + src_rows[y + i] + x * sizeof(T));
      riffle<kSide<T>>(d, v);
      RESTRIDE_UNROLL
      for (int64_t i = 0; i < kSide<T>; ++i) {
        store_lanes(d, v[i], to + dst_rows[x + i], to + dst_rows[x + kCount<D> - kSide<T> + i]);
      }
    }
  }
}

template <class T>
HWY_INLINE void transpose_once(const TransposeJob& job, const std::byte* src, std::byte* dst) {
  constexpr int64_t kVector = kCount<Full<T>>;
  if (kVector != kSide<T> && std::ssize(job.src_rows) < kVector) {
    if (std::ssize(job.dst_rows) < kVector) return transpose_wide(OneLane<T>(), job, src, dst);
    return transpose_wide(Full<T>(), job, src, dst);
  }
  if (job.packs) return transpose_packed<T>(job, src, dst);
  transpose_tall<T>(job, src, dst);
}

template <class T>
void transpose(const TransposeJob& job, const std::byte* src, std::byte* dst) {
  for (int64_t i = 0; i < job.repeat.extent; ++i) {
    transpose_once<T>(job, src + i * job.repeat.src_stride, dst + i * job.repeat.dst_stride);
  }
}

inline Routine<TransposeJob> transpose_routine(int64_t element_bytes) {
  if (element_bytes == 1) return transpose<uint8_t>;
  if (element_bytes == 2) return transpose<uint16_t>;
  if (element_bytes == 4) return transpose<uint32_t>;
  return transpose<uint64_t>;
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
