// The kernels that shuffle nothing. A short run is one move of a fixed size, or two that overlap,
// so it touches nothing beyond itself and needs no particular instruction set.
#include <algorithm>
#include <bit>

#include "backends/cpu/simd/moves.hpp"
#include "backends/cpu/stage.hpp"

namespace restride::cpu {
namespace {

constexpr int64_t kMaxShortRun = 32;

// A width of 0 stands for any length.
template <int64_t kWidth, bool kIsExact>
RESTRIDE_INLINE void move_run(const std::byte* src, std::byte* dst, int64_t bytes) {
  if constexpr (kWidth == 0) {
    std::memcpy(dst, src, bytes);
  } else if constexpr (kIsExact) {
    move_bytes<kWidth>(src, dst);
  } else {
    move_ends<kWidth>(src, dst, bytes);
  }
}

RESTRIDE_INLINE void prefetch_row(const std::byte* at, int64_t ahead, int64_t stride,
                                  int64_t count) {
  if (ahead == 0) return;
  const int64_t step = std::abs(stride) < kLineBytes ? kLineBytes : std::abs(stride);
  const int64_t lowest = std::min<int64_t>((count - 1) * stride, 0);
  for (int64_t i = 0; i < count * std::abs(stride); i += step) prefetch(at, ahead + lowest + i);
}

// Calls move(from, to) for so many steps of a loop.
template <class Move>
RESTRIDE_INLINE void move_each(const std::byte* from, std::byte* to, const Loop& loop,
                               int64_t count, const Move& move) {
  RESTRIDE_UNROLL_4
  for (int64_t i = 0; i < count; ++i) move(from + i * loop.src_stride, to + i * loop.dst_stride);
}

// Where odd runs follow each other, each but the last is one wider move. The next overwrites the
// excess.
template <int64_t kWidth, bool kIsExact>
void copy_short_runs(const Job& job, const std::byte* src, std::byte* dst, const Context& context) {
  // Byte stores could alias the job, and force reloads.
  const int64_t bytes = job.bytes;
  const Loop inner = job.inner;
  const Loop repeat = job.repeat;
  const int64_t last = inner.extent - 1;
  const bool overshoots = !kIsExact && kWidth < kLaneBytes && inner.dst_stride == bytes;
  const int64_t reach = std::max<int64_t>((last - 1) * inner.src_stride, 0) + 2 * kWidth;
  const auto exactly = [bytes](const std::byte* from, std::byte* to) {
    move_run<kWidth, kIsExact>(from, to, bytes);
  };
  for (int64_t r = 0; r < repeat.extent; ++r) {
    const std::byte* from = as_base(src + r * repeat.src_stride);
    std::byte* to = as_base(dst + r * repeat.dst_stride);
    prefetch_row(from, context.src_ahead, inner.src_stride, inner.extent);
    prefetch_row(to, context.dst_ahead, inner.dst_stride, inner.extent);
    if (overshoots && address_of(from) + reach <= context.src_end) {
      move_each(from, to, inner, last,
                [](const std::byte* in, std::byte* out) { move_bytes<2 * kWidth>(in, out); });
      exactly(from + last * inner.src_stride, to + last * bytes);
    } else {
      move_each(from, to, inner, inner.extent, exactly);
    }
  }
}

// Each entry of the table moves the source on by the job's `limit`. No processor can foresee those.
template <int64_t kWidth, bool kIsExact>
void copy_indexed_runs(const Job& job, const std::byte* src, std::byte* dst,
                       const Context& context) {
  constexpr int64_t kAhead = 8;
  const int64_t bytes = job.bytes;
  const int64_t pitch = job.limit;
  const Loop inner = job.inner;
  for (int64_t r = 0; r < job.repeat.extent; ++r) {
    const int64_t* entries = context.table + r * job.repeat.table_stride;
    const std::byte* from = src + r * job.repeat.src_stride;
    std::byte* to = dst + r * job.repeat.dst_stride;
    const auto offset = [&](int64_t i) {
      return i * inner.src_stride + entries[i * inner.table_stride] * pitch;
    };
    for (int64_t i = 0; i < inner.extent; ++i) {
      if (kWidth == 0 && i + kAhead < inner.extent) {
        for (int64_t at = 0; at < bytes; at += kLineBytes) prefetch(from, offset(i + kAhead) + at);
      }
      move_run<kWidth, kIsExact>(from + offset(i), to + i * inner.dst_stride, bytes);
    }
  }
}

// Where every loop is short, the job lists the runs of several.
template <int64_t kWidth, bool kIsExact>
void copy_listed_runs(const Job& job, const std::byte* src, std::byte* dst,
                      const Context& /*context*/) {
  const int64_t bytes = job.bytes;
  const std::span<const int64_t> sources = job.sources;
  const int64_t* destinations = job.destinations.begin();
  for (Position at(job); at.is_within(); at.advance()) {
    const std::byte* from = as_base(src + at.src);
    std::byte* to = as_base(dst + at.dst);
    for (size_t i = 0; i < sources.size(); ++i)
      move_run<kWidth, kIsExact>(from + sources[i], to + destinations[i], bytes);
  }
}

struct Routines {
  Routine plain, indexed, listed;
};

template <int64_t kWidth, bool kIsExact>
constexpr Routines kRoutines{copy_short_runs<kWidth, kIsExact>, copy_indexed_runs<kWidth, kIsExact>,
                             copy_listed_runs<kWidth, kIsExact>};

template <int64_t kWidth = kMaxShortRun / 2>
const Routines& routines_for(int64_t bytes) {
  if (bytes > kMaxShortRun) return kRoutines<0, true>;
  if (bytes == 2 * kWidth) return kRoutines<2 * kWidth, true>;
  if constexpr (kWidth > 1)
    return bytes > kWidth ? kRoutines<kWidth, false> : routines_for<kWidth / 2>(bytes);
  return kRoutines<1, true>;
}

// It prefetches nothing, and so is only for tiles of a few cache lines.
void offer_listed_runs(const Nest& nest, Cost each, Stage& best) {
  constexpr int64_t kMaxBytes = 16 * kLineBytes;
  if (element_count(nest.loops) * nest.bytes > kMaxBytes) return;
  std::span<const Loop> listed = nest.loops;
  while (element_count(listed) > kMaxWays) listed = listed.subspan(1);
  const Offer offer{{nest.loops.begin(), listed.data()},
                    6 + static_cast<Cost>(element_count(listed)) * each};
  if (!offer.beats(best, routines_for(nest.bytes).listed, nest.start)) return;
  list_offsets(listed, &Loop::src_stride, best.job.sources);
  list_offsets(listed, &Loop::dst_stride, best.job.destinations);
}

}  // namespace

void offer_runs(const Nest& nest, const Simd* simd, Stage& best) {
  const bool is_indexed = uses_table(nest.loops);
  const bool has_vectors = nest.bytes > kMaxShortRun && simd != nullptr && !is_indexed;
  const int64_t width = std::min<int64_t>(
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(nest.bytes))),
      nest.bytes > kMaxShortRun && simd != nullptr ? simd->vector_bytes : kLaneBytes);
  const bool overshoots = nest.bytes < kLaneBytes && !nest.loops.empty() &&
                          nest.loops.back().dst_stride == nest.bytes &&
                          nest.loops.back().extent >= 8;
  const int64_t moves = overshoots ? 1 : ceil_div(nest.bytes, width);
  const Cost each = 3 * static_cast<Cost>(moves) + (has_vectors ? 4 : 1);
  const Routines& own = routines_for(nest.bytes);
  const Routine routine = has_vectors  ? simd->runs(nest.bytes)
                          : is_indexed ? own.indexed
                                       : own.plain;
  if (!Offer{nest.loops, each}.beats(best, routine, nest.start)) return;
  best.job.bytes = nest.bytes;
  if (!best.outer.empty() && !has_vectors && !is_indexed) offer_listed_runs(nest, each, best);
}

void offer_fill(const Nest& nest, const Simd* simd, Stage& best) {
  if (nest.loops.empty()) return;
  const Loop& run = nest.loops.back();
  const int64_t bytes = run.extent * nest.bytes;
  if (run.src_stride != 0 || run.dst_stride != nest.bytes || bytes < kLaneBytes) return;
  const Offer offer{{nest.loops.begin(), &run}, 10 + static_cast<Cost>(bytes) / kLaneBytes};
  if (offer.beats(best, simd->fill(nest.bytes), nest.start)) best.job.bytes = bytes;
}

}  // namespace restride::cpu
