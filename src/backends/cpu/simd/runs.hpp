// Copies and fills runs with inline vector moves. The last move of a run overlaps the one before.
// A job has runs of `bytes`, in its two loops.
#pragma once

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

// Past its first line, a long run is written in whole lines.
HWY_INLINE void copy_long_run(const std::byte* src, std::byte* dst, int64_t bytes,
                              int64_t src_ahead, int64_t dst_ahead) {
  // memcpy may have ways to write lines without reading them, but cannot look ahead.
  constexpr int64_t kWorthACall = 1024;
  if (bytes >= kWorthACall && src_ahead == 0) return void(std::memcpy(dst, src, bytes));
  const int64_t last = bytes - kLineBytes;
  copy_line(src, dst);
  int64_t at = kLineBytes - static_cast<int64_t>(address_of(dst) % kLineBytes);
  for (; at < last; at += kLineBytes) {
    prefetch_ahead(src + at, src_ahead);
    prefetch_ahead(dst + at, dst_ahead);
    copy_line(src + at, dst + at);
  }
  copy_line(src + last, dst + last);
}

// With the count of vectors fixed there is no branch within a run. 0 stands for any count.
template <int kVectors>
void copy_runs(const Job& job, const std::byte* src, std::byte* dst, const Context& context) {
  const TwoLanes<uint8_t> d;
  constexpr int64_t kVector = kBytes<decltype(d)>;
  // Byte stores could alias the arguments, and force reloads.
  const int64_t bytes = job.bytes;
  const Loop inner = job.inner;
  const Loop repeat = job.repeat;
  const int64_t src_ahead = context.src_ahead;
  const int64_t dst_ahead = context.dst_ahead;
  for (int64_t r = 0; r < repeat.extent; ++r) {
    for (int64_t i = 0; i < inner.extent; ++i) {
      const std::byte* from = src + r * repeat.src_stride + i * inner.src_stride;
      std::byte* to = dst + r * repeat.dst_stride + i * inner.dst_stride;
      prefetch_ahead(from, src_ahead, std::max<int64_t>(kVectors * kVector, 1));
      prefetch_ahead(from + bytes - 1, src_ahead);
      prefetch_ahead(to, dst_ahead, std::max<int64_t>(kVectors * kVector, 1));
      if constexpr (kVectors == 0) {
        copy_long_run(from, to, bytes, src_ahead, dst_ahead);
      } else {
        RESTRIDE_UNROLL
        for (int64_t at = 0; at < (kVectors - 1) * kVector; at += kVector) {
          store(d, load(d, from + at), to + at);
        }
        store(d, load(d, from + bytes - kVector), to + bytes - kVector);
      }
    }
  }
}

// For runs of more than 32 bytes.
template <int kVectors = 2>
Routine runs_routine(int64_t bytes) {
  if (bytes <= kVectors * kBytes<TwoLanes<uint8_t>>) return copy_runs<kVectors>;
  if constexpr (kVectors < 8) {
    return runs_routine<kVectors + 1>(bytes);
  } else {
    return copy_runs<0>;
  }
}

// Each run is one element of the source, again and again, and is at least a lane long.
template <class T>
void fill_runs(const Job& job, const std::byte* src, std::byte* dst, const Context& /*context*/) {
  const TwoLanes<T> d;
  const int64_t bytes = job.bytes;
  const Loop inner = job.inner;
  const Loop repeat = job.repeat;
  for (int64_t r = 0; r < repeat.extent; ++r) {
    for (int64_t i = 0; i < inner.extent; ++i) {
      T element;
      std::memcpy(&element, src + r * repeat.src_stride + i * inner.src_stride, sizeof element);
      const auto v = hn::Set(d, element);
      std::byte* to = dst + r * repeat.dst_stride + i * inner.dst_stride;
      int64_t at = 0;
      for (; at + kBytes<decltype(d)> <= bytes; at += kBytes<decltype(d)>) store(d, v, to + at);
      if (at + kLaneBytes < bytes) store(OneLane<T>(), lane<0>(d, v), to + at);
      if (at < bytes) store(OneLane<T>(), lane<0>(d, v), to + bytes - kLaneBytes);
    }
  }
}

inline Routine fill_routine(int64_t element_bytes) {
  return with_size(element_bytes, []<class T>(T) -> Routine { return fill_runs<T>; });
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
