// Transposes squares of 16 bytes a side in registers. With two lanes, two squares at once: one
// above the other, so that stores are whole vectors, or else side by side.
#pragma once

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

template <class T>
inline constexpr int64_t kSide = kCount<OneLane<T>>;

// Two squares, one above the other.
template <class T>
HWY_INLINE void transpose_tall(const TransposeJob& job, const std::byte* src, std::byte* dst) {
  const Full<T> d;
  constexpr int64_t kHeight = kCount<Full<T>>;
  const auto height = std::ssize(job.src_rows);
  const auto width = std::ssize(job.dst_rows);
  const int64_t* dst_rows = job.dst_rows.data();
  for (int64_t y = 0; y < height; y = next_block(y, kHeight, height)) {
    int64_t rows[kHeight];
    RESTRIDE_UNROLL
    for (int64_t i = 0; i < kHeight; ++i) rows[i] = job.src_rows[y + i];
    std::byte* to = dst + y * sizeof(T);
    for (int64_t x = 0; x < width; x = next_block(x, kSide<T>, width)) {
      const std::byte* from = src + x * sizeof(T);
      hn::Vec<Full<T>> v[kSide<T>];
      RESTRIDE_UNROLL
      for (int64_t i = 0; i < kSide<T>; ++i) {
        v[i] = load_lanes(d, from + rows[i], from + rows[kHeight - kSide<T> + i]);
      }
      riffle<kSide<T>>(d, v);
      RESTRIDE_UNROLL
      for (int64_t i = 0; i < kSide<T>; ++i) store(d, v[i], to + dst_rows[x + i]);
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
  for (int64_t y = 0; y < height; y = next_block(y, kSide<T>, height)) {
    std::byte* to = dst + y * sizeof(T);
    for (int64_t x = 0; x < width; x = next_block(x, kCount<D>, width)) {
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
void transpose(const TransposeJob& job, const std::byte* src, std::byte* dst) {
  constexpr int64_t kVector = kCount<Full<T>>;
  for (int64_t i = 0; i < job.repeat.extent; ++i) {
    const std::byte* from = src + i * job.repeat.src_stride;
    std::byte* to = dst + i * job.repeat.dst_stride;
    if (kVector == kSide<T> || std::ssize(job.src_rows) >= kVector) {
      transpose_tall<T>(job, from, to);
    } else if (std::ssize(job.dst_rows) >= kVector) {
      transpose_wide(Full<T>(), job, from, to);
    } else {
      transpose_wide(OneLane<T>(), job, from, to);
    }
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
