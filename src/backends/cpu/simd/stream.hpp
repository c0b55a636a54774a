// Writes runs past the cache, so that the destination is never read.
//
// A job lists pieces of `bytes`, at least a line each, by their offsets on both sides. Every
// `count` of them follow each other in the destination, and share a partial line.
#pragma once

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

// On NEON and WebAssembly, Highway's Stream is an ordinary store. Staging would only add a trip.
inline constexpr bool kCanStream = HWY_ARCH_X86;

HWY_INLINE void stream_line(const std::byte* src, std::byte* dst) {
  RESTRIDE_UNROLL
  for (int64_t at = 0; at < kLineBytes; at += kBytes<Bytes>) {
    hn::Stream(load(Bytes(), src + at), Bytes(), reinterpret_cast<uint8_t*>(dst + at));
  }
}

// Only whole lines can be streamed. Returns how many bytes it took to reach the next.
HWY_INLINE int64_t finish_line(const std::byte* from, std::byte* to, PartialLines& partial,
                               int64_t slot) {
  const auto split = static_cast<int64_t>(address_of(to) % kLineBytes);
  if (partial.ends[slot] == to) {
    std::byte* const bytes = partial.lines[slot];
    copy_line(from, bytes + kLineBytes);
    stream_line(bytes + kLineBytes - split, to - split);
    partial.ends[slot] = nullptr;
    return kLineBytes - split;
  }
  if (partial.ends[slot] != nullptr) partial.flush(slot);
  if (split == 0) return 0;
  move_few<kLineBytes / 2>(from, to, kLineBytes - split);
  return kLineBytes - split;
}

// A piece of at least a line. Its last bytes wait in the slot for the piece that goes on from it.
HWY_INLINE void stream_piece(const std::byte* from, std::byte* to, int64_t bytes,
                             PartialLines& partial, int64_t slot, int64_t src_ahead) {
  int64_t at = finish_line(from, to, partial, slot);
  if (at > 0) prefetch_ahead(from, src_ahead);
  for (; at + kLineBytes <= bytes; at += kLineBytes) {
    prefetch_ahead(from + at, src_ahead);
    stream_line(from + at, to + at);
  }
  if (at == bytes) return;
  prefetch_ahead(from + bytes - 1, src_ahead);
  copy_line(from + bytes - kLineBytes, partial.lines[slot]);
  partial.ends[slot] = to + bytes;
  partial.used = std::max(partial.used, slot + 1);
}

inline void stream_runs(const Job& job, const std::byte* src, std::byte* dst,
                        const Context& context) {
  const int64_t bytes = job.bytes;
  const int64_t src_ahead = context.src_ahead;
  PartialLines& partial = *context.partial;
  int64_t slot = context.slot;
  for (int i = 0; i < job.sources.size(); slot = (slot + 1) % PartialLines::kCount) {
    for (const int64_t end = i + job.count; i < end; ++i)
      stream_piece(src + job.sources[i], dst + job.destinations[i], bytes, partial, slot,
                   src_ahead);
  }
}

// Streaming stores are weakly ordered: this must come before another thread may read them.
inline void finish_streaming() { hwy::FlushStream(); }

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
