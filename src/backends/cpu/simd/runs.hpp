// Copies long runs with inline vector moves. The last move of a run overlaps the one before.
#pragma once

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

// On AMD's processors, glibc's memcpy is 11 times slower where the destination lies just past the
// source within a page.
HWY_INLINE bool slows_memcpy(const std::byte* src, const std::byte* dst) {
  const uintptr_t lead =
      (reinterpret_cast<uintptr_t>(dst) - reinterpret_cast<uintptr_t>(src)) % 4096;
  return lead > 0 && lead < 32;
}

// With the count of vectors fixed there is no branch within a run. 0 stands for any count.
template <int kVectors>
HWY_INLINE void copy_run(const std::byte* src, std::byte* dst, int64_t bytes) {
  // From here on memcpy's aligned loop repays the cost of calling it.
  constexpr int64_t kMemcpyBytes = 2048;
  constexpr int64_t kVector = kBytes<Bytes>;
  static_assert(kVector <= 32, "the shortest run has 33 bytes");
  if constexpr (kVectors > 0) {
    RESTRIDE_UNROLL
    for (int64_t at = 0; at < (kVectors - 1) * kVector; at += kVector) {
      store(Bytes(), load(Bytes(), src + at), dst + at);
    }
    store(Bytes(), load(Bytes(), src + bytes - kVector), dst + bytes - kVector);
  } else if (bytes < kMemcpyBytes || slows_memcpy(src, dst)) {
    const int64_t last = bytes - kLineBytes;
    for (int64_t at = 0; at < last; at += kLineBytes) copy_line(src + at, dst + at);
    copy_line(src + last, dst + last);
  } else {
    std::memcpy(dst, src, bytes);
  }
}

template <int kVectors>
void copy_runs(const RunsJob& shared, const std::byte* src, std::byte* dst) {
  const RunsJob job = shared;  // Byte stores could alias `shared`, and force reloads.
  for (int64_t r = 0; r < job.repeat.extent; ++r) {
    const std::byte* from = src + r * job.repeat.src_stride;
    std::byte* to = dst + r * job.repeat.dst_stride;
    for (int64_t i = 0; i < job.inner.extent; ++i) {
      copy_run<kVectors>(from + i * job.inner.src_stride, to + i * job.inner.dst_stride, job.bytes);
    }
  }
}

// For runs of more than 32 bytes.
template <int kVectors = 2>
Routine<RunsJob> runs_routine(int64_t bytes) {
  if (bytes <= kVectors * kBytes<Bytes>) return copy_runs<kVectors>;
  if constexpr (kVectors < 8) {
    return runs_routine<kVectors + 1>(bytes);
  } else {
    return copy_runs<0>;
  }
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
