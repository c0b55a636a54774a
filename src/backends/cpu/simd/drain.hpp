// Writes long runs to the destination, whole cache lines at a time. Past the cache, that saves
// reading each line first. For every line written it asks for one line of the next block's source,
// so that reads and writes overlap as in a plain copy.
#pragma once

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

HWY_INLINE void fetch_to_l2(uintptr_t line) {
  // NOLINTBEGIN(performance-no-int-to-ptr): the line may start before the tensor does.
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
#else
  hwy::Prefetch(reinterpret_cast<const char*>(line));
#endif
  // NOLINTEND(performance-no-int-to-ptr)
}

HWY_INLINE void look_ahead(Lookahead& ahead) {
  if (HWY_UNLIKELY(ahead.line >= ahead.run_end)) {
    if (ahead.next_run == ahead.last_run) return;
    const auto start = reinterpret_cast<uintptr_t>(ahead.base + *ahead.next_run++);
    ahead.line = start / kLineBytes * kLineBytes;
    ahead.run_end = start + ahead.run_bytes;
  }
  fetch_to_l2(ahead.line);
  ahead.line += kLineBytes;
}

template <bool kPastCache>
HWY_INLINE void write_line(const std::byte* src, std::byte* dst) {
  const Full<uint8_t> d;
  RESTRIDE_UNROLL
  for (int64_t at = 0; at < kLineBytes; at += kBytes<Full<uint8_t>>) {
    if constexpr (kPastCache) {
      hn::Stream(load(d, src + at), d, reinterpret_cast<uint8_t*>(dst + at));
    } else {
      store(d, load(d, src + at), dst + at);
    }
  }
}

template <bool kPastCache>
void drain(const DrainJob& job, const std::byte* src, std::byte* dst, Lookahead& shared) {
  Lookahead ahead = shared;
  const int64_t bytes = job.bytes;
  for (const Offsets run : job.runs) {
    const std::byte* from = src + run.src;
    std::byte* to = dst + run.dst;
    auto at = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % kLineBytes);
    if (at > 0) std::memcpy(to, from, at);
    for (; at + kLineBytes <= bytes; at += kLineBytes) {
      look_ahead(ahead);
      write_line<kPastCache>(from + at, to + at);
    }
    if (at < bytes) {
      look_ahead(ahead);
      std::memcpy(to + at, from + at, bytes - at);
    }
  }
  shared = ahead;
}

// Streaming stores are weakly ordered: this must come before another thread may read them.
inline void finish_streaming() { hwy::FlushStream(); }

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
