// Transposes squares of 16 bytes a side in registers. A vector holds a square in each lane, one
// above the other, so that it is a stretch of one destination row.
//
// Element j of the job's source row i becomes element i of its destination row j. It repeats in its
// two loops.
#pragma once

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

// Every kStep-th of some rows.
template <int64_t kStep>
struct ListedPlaces {
  const std::byte* start;
  const int64_t* offsets;
  HWY_INLINE const std::byte* operator[](int64_t i) const { return start + offsets[i * kStep]; }
};

// Writes kVectors vectors to each of a square's destination rows.
template <int kVectors, class D, size_t kSide>
HWY_INLINE void transpose_stack(D d, const std::byte* src, const int64_t* src_rows, std::byte* dst,
                                const int64_t (&dst_rows)[kSide]) {
  hn::Vec<D> v[kVectors][kSide];
  RESTRIDE_UNROLL
  for (int s = 0; s < kVectors; ++s, src_rows += kCount<D>) {
    RESTRIDE_UNROLL
    for (size_t i = 0; i < kSide; ++i)
      v[s][i] = load_lanes(d, ListedPlaces<kSide>{src, src_rows + i});
    riffle<kSide>(d, v[s]);
  }
  RESTRIDE_UNROLL
  for (size_t i = 0; i < kSide; ++i) {
    RESTRIDE_UNROLL
    for (int s = 0; s < kVectors; ++s) store(d, v[s][i], dst + dst_rows[i] + s * kBytes<D>);
  }
}

// Goes down each column of squares, so that a few destination rows are written in order. Stores
// that alternate among many rows wait for their lines one by one, and are three times slower.
template <class D>
HWY_INLINE void transpose_matrix(const Job& job, const std::byte* src, std::byte* dst,
                                 int64_t src_ahead, int64_t dst_ahead) {
  constexpr int64_t kSize = sizeof(hn::TFromD<D>);
  constexpr int64_t kSide = kLaneBytes / kSize;
  // As many as fill a line, if the registers hold them.
  constexpr int kVectors = kSide <= 8 && kBytes<D> < kLineBytes ? 2 : 1;
  constexpr int64_t kStack = kVectors * kCount<D>;
  const int64_t height = job.sources.size();
  const int64_t width = job.destinations.size();
  const int64_t* src_rows = job.sources.begin();
  for (int64_t x = 0, column = 0; x < width; x = next_start(x, kSide, width), ++column) {
    const std::byte* from = as_base(src + x * kSize);
    int64_t dst_rows[kSide];
    std::copy_n(job.destinations.begin() + x, kSide, dst_rows);
    // Four columns share each line of the source, so each prefetches a quarter of the rows.
    // Where a tile starts within a line, the one before has fetched that.
    const int64_t* fetched = src_rows + column % 4 * (kStack / 4);
    const int64_t line_end = src_ahead + kLineBytes - 1 - column % 4 * kLaneBytes;
    int64_t y = 0;
    for (; y + kStack <= height; y += kStack) {
      std::byte* const to = as_base(dst + y * kSize);
      if (HWY_UNLIKELY(src_ahead != 0)) {
        RESTRIDE_UNROLL
        for (int i = 0; i < kStack / 4; ++i) prefetch(from, fetched[y + i] + line_end);
      }
      prefetch_rows(to, dst_rows, dst_ahead);
      transpose_stack<kVectors>(D(), from, src_rows + y, to, dst_rows);
    }
    for (int64_t i = y + column % 4; src_ahead != 0 && i < height; i += 4) {
      prefetch(from, src_rows[i] + line_end);
    }
    for (; y < height; y += kCount<D>) {
      y = std::min(y, height - kCount<D>);
      std::byte* const to = as_base(dst + y * kSize);
      prefetch_rows(to, dst_rows, dst_ahead);
      transpose_stack<1>(D(), from, src_rows + y, to, dst_rows);
    }
  }
}

template <class D>
void transpose(const Job& job, const std::byte* src, std::byte* dst, const Context& context) {
  for (int64_t r = 0; r < job.repeat.extent; ++r) {
    for (int64_t i = 0; i < job.inner.extent; ++i) {
      transpose_matrix<D>(job, src + r * job.repeat.src_stride + i * job.inner.src_stride,
                          dst + r * job.repeat.dst_stride + i * job.inner.dst_stride,
                          context.src_ahead, context.dst_ahead);
    }
  }
}

inline Routine transpose_routine(int64_t element_bytes, int64_t vector_bytes) {
#if HWY_TARGET == HWY_AVX3
  if (vector_bytes < kLineBytes) return kAvx2.transpose(element_bytes, vector_bytes);
#elif HWY_TARGET == HWY_AVX2
  if (vector_bytes == kLaneBytes) {
    return with_size(element_bytes, []<class T>(T) -> Routine { return transpose<OneLane<T>>; });
  }
#endif
  if (vector_bytes != kBytes<Bytes>) return nullptr;
  return with_size(element_bytes, []<class T>(T) -> Routine { return transpose<Full<T>>; });
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
