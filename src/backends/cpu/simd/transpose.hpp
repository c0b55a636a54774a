// Transposes squares of 16 bytes a side in registers. A vector holds a square in each lane, one
// above the other, so that it is a stretch of one destination row.
//
// Element j of the job's source row i becomes element i of its destination row j. It repeats in its
// two loops. A job that streams does so after each column, so that reads and writes overlap.
#pragma once

#include "backends/cpu/simd/stream.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

// Every kStep-th of some rows.
template <int64_t kStep>
struct ListedPlaces {
  const std::byte* start;
  const int64_t* offsets;
  HWY_INLINE const std::byte* operator[](int64_t i) const { return start + offsets[i * kStep]; }
};

// Writes kVectors vectors to each destination row of a column: one square wide, or two on AVX-512.
template <int kVectors, class D, size_t kRows>
HWY_INLINE void transpose_stack(D d, const std::byte* src, const int64_t* src_rows, std::byte* dst,
                                const int64_t (&dst_rows)[kRows]) {
  constexpr size_t kSide = kLaneBytes / sizeof(hn::TFromD<D>);
  hn::Vec<D> v[kVectors * kRows / kSide][kSide];
  RESTRIDE_UNROLL
  for (int s = 0; s < kVectors; ++s, src_rows += kCount<D>) {
    RESTRIDE_UNROLL
    for (size_t i = 0; i < kSide; ++i) {
#if HWY_TARGET == HWY_AVX3
      const hn::Half<D> half;
      const ListedPlaces<kSide> rows{src, src_rows + i};
      const auto top = hn::Combine(d, load(half, rows[1]), load(half, rows[0])).raw;
      const auto bottom = hn::Combine(d, load(half, rows[3]), load(half, rows[2])).raw;
      v[0][i] = {_mm512_maskz_shuffle_i64x2(0xFF, top, bottom, 0x88)};
      v[1][i] = {_mm512_maskz_shuffle_i64x2(0xFF, top, bottom, 0xDD)};
#else
      v[s][i] = load_lanes(d, ListedPlaces<kSide>{src, src_rows + i});
#endif
    }
    riffle<kSide>(d, v[s]);
  }
  if constexpr (kRows > kSide) riffle<kSide>(d, v[1]);
  RESTRIDE_UNROLL
  for (size_t i = 0; i < kRows; ++i) {
    RESTRIDE_UNROLL
    for (int s = 0; s < kVectors; ++s)
      store(d, v[s + i / kSide][i % kSide], dst + dst_rows[i] + s * kBytes<D>);
  }
}

// Streams rows that lie end to end. Those that follow each other in the destination are one piece.
HWY_INLINE void stream_rows(const Job& job, const std::byte* rows, std::byte* dst, int64_t i,
                            int64_t end, PartialLines& partial, int64_t& slot) {
  const int64_t* places = job.destinations.begin();
  while (i < end) {
    const int64_t start = places[i];
    int64_t bytes = job.bytes;
    while (++i < end && places[i] == start + bytes) bytes += job.bytes;
    stream_piece(std::exchange(rows, rows + bytes), dst + start, bytes, partial, slot, 0);
    if (i == job.destinations.size() || places[i] != start + bytes)
      slot = (slot + 1) % PartialLines::kCount;
  }
}

// Goes down each column of squares, so that a few destination rows are written in order. Stores
// that alternate among many rows wait for their lines one by one, and are three times slower.
template <class D>
HWY_INLINE void transpose_matrix(const Job& job, const std::byte* src, std::byte* dst,
                                 const Context& context, int64_t& slot) {
  constexpr int64_t kSize = sizeof(hn::TFromD<D>);
  constexpr int64_t kWide = column_bytes(kBytes<D>);
  constexpr int64_t kRows = kWide / kSize;
  constexpr int64_t kInLine = kLineBytes / kWide;
  // As many as fill a line, if the registers hold them.
  constexpr int kVectors = kRows <= 8 && kBytes<D> < kLineBytes ? 2 : 1;
  constexpr int64_t kStack = kVectors * kCount<D>;
  const int64_t height = job.sources.size();
  const int64_t width = job.destinations.size();
  const int64_t* src_rows = job.sources.begin();
  const bool streams = kCanStream && job.streams;
  const int64_t src_ahead = context.src_ahead;
  const int64_t dst_ahead = streams ? 0 : context.dst_ahead;
  std::byte* const rows = streams ? context.partial->rows : dst;
  const Walk across{{width}, kRows};
  for (int64_t x = 0, column = 0; x < width; x = across.after(x), ++column) {
    const std::byte* from = as_base(src + x * kSize);
    int64_t dst_rows[kRows];
    std::copy_n(job.destinations.begin() + x, kRows, dst_rows);
    for (int i = 0; streams && i < kRows; ++i) dst_rows[i] = i * job.bytes;
    // The columns that share each line of the source share the prefetching of its rows.
    // Where a tile starts within a line, the one before has fetched that.
    const int64_t* fetched = src_rows + column % kInLine * (kStack / kInLine);
    const int64_t line_end = src_ahead + kLineBytes - 1 - column % kInLine * kWide;
    int64_t y = 0;
    for (; y + kStack <= height; y += kStack) {
      std::byte* const to = as_base(rows + y * kSize);
      if (HWY_UNLIKELY(src_ahead != 0)) {
        RESTRIDE_UNROLL
        for (int i = 0; i < kStack / kInLine; ++i) prefetch(from, fetched[y + i] + line_end);
      }
      prefetch_rows(to, dst_rows, dst_ahead);
      transpose_stack<kVectors>(D(), from, src_rows + y, to, dst_rows);
    }
    for (int64_t i = y + column % kInLine; src_ahead != 0 && i < height; i += kInLine) {
      prefetch(from, src_rows[i] + line_end);
    }
    for (; y < height; y += kCount<D>) {
      y = std::min(y, height - kCount<D>);
      std::byte* const to = as_base(rows + y * kSize);
      prefetch_rows(to, dst_rows, dst_ahead);
      transpose_stack<1>(D(), from, src_rows + y, to, dst_rows);
    }
    if (!streams) continue;
    const int64_t fresh = column * kRows;  // The last column may overlap the one before.
    stream_rows(job, rows + (fresh - x) * job.bytes, dst, fresh, x + kRows, *context.partial, slot);
  }
}

template <class D>
void transpose(const Job& job, const std::byte* src, std::byte* dst, const Context& context) {
  int64_t slot = context.slot;
  for (Position at(job); at.is_within(); at.advance())
    transpose_matrix<D>(job, src + at.src, dst + at.dst, context, slot);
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
