// Long runs: inline vector moves, the last one overlapping.
#pragma once

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

// Copies at least one vector's worth of bytes.
HWY_INLINE void copy_vectors(const std::byte* src, std::byte* dst, int64_t bytes) {
  const Full<uint8_t> d;
  constexpr int64_t kStep = kBytes<Full<uint8_t>>;
  int64_t at = 0;
  for (; at + 2 * kStep <= bytes; at += 2 * kStep) {
    const auto first = load(d, src + at);
    const auto second = load(d, src + at + kStep);
    store(d, first, dst + at);
    store(d, second, dst + at + kStep);
  }
  if (at + kStep < bytes) store(d, load(d, src + at), dst + at);
  if (at < bytes) store(d, load(d, src + bytes - kStep), dst + bytes - kStep);
}

inline void copy_runs(const RunsJob& job, const std::byte* src, std::byte* dst) {
  // From here on memcpy's aligned loop repays the cost of calling it.
  constexpr int64_t kMemcpyBytes = 2048;
  const int64_t bytes = job.bytes;
  const Loop repeat = job.repeat;
  for (int64_t i = 0; i < repeat.extent; ++i) {
    const std::byte* from = src + i * repeat.src_stride;
    std::byte* to = dst + i * repeat.dst_stride;
    if (bytes < kMemcpyBytes) {
      copy_vectors(from, to, bytes);
    } else {
      std::memcpy(to, from, bytes);
    }
  }
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
