// Runs a table of byte shuffles. One chunk at a time goes through many repeats, so its table
// stays in registers; each lane of a vector serves a repeat of its own.
#pragma once

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

template <int kWindows>
HWY_INLINE void shuffle_chunk(const ShuffleChunk& chunk, const Loop repeat, const std::byte* src,
                              std::byte* dst) {
  const Full<uint8_t> d;
  constexpr int64_t kLanes = kBytes<Full<uint8_t>> / kLaneBytes;
  hn::Vec<Full<uint8_t>> picks[kWindows];
  int64_t windows[kWindows];
  RESTRIDE_UNROLL
  for (int w = 0; w < kWindows; ++w) {
    picks[w] = hn::LoadDup128(d, chunk.picks[w]);
    windows[w] = chunk.windows[w];
  }
  dst += chunk.dst;
  // The upper lane takes the second half of the repeats; an odd count does the middle one twice.
  const int64_t steps = (repeat.extent + kLanes - 1) / kLanes;
  const std::byte* upper_src = src + (repeat.extent - steps) * repeat.src_stride;
  std::byte* upper_dst = dst + (repeat.extent - steps) * repeat.dst_stride;
  for (int64_t i = 0; i < steps; ++i) {
    const std::byte* lower = src + i * repeat.src_stride;
    const std::byte* upper = upper_src + i * repeat.src_stride;
    auto result = hn::Zero(d);
    RESTRIDE_UNROLL
    for (int w = 0; w < kWindows; ++w) {
      const auto window = load_lanes(d, lower + windows[w], upper + windows[w]);
      result = hn::Or(result, hn::TableLookupBytesOr0(window, picks[w]));
    }
    store_lanes(d, result, dst + i * repeat.dst_stride, upper_dst + i * repeat.dst_stride);
  }
}

template <int kWindows = 1>
HWY_INLINE void shuffle_any_chunk(const ShuffleChunk& chunk, const Loop& repeat,
                                  const std::byte* src, std::byte* dst) {
  if (chunk.window_count == kWindows) {
    shuffle_chunk<kWindows>(chunk, repeat, src, dst);
  } else if constexpr (kWindows < ShuffleChunk::kMaxWindows) {
    shuffle_any_chunk<kWindows + 1>(chunk, repeat, src, dst);
  }
}

inline void shuffle(const ShuffleJob& job, const std::byte* src, std::byte* dst) {
  for (const ShuffleChunk& chunk : job.chunks) shuffle_any_chunk(chunk, job.repeat, src, dst);
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
