// Rearranges a few lanes among themselves. Each lane that is loaded has a cell of bytes for each
// lane that is stored: one shuffle sorts its bytes into those cells, the square of cells is
// transposed, and a second shuffle puts each lane's bytes in order. kernels/shuffle.cpp works out
// the picks.
//
// A job lists the lanes of both sides. Those of the source have `count` bytes, and those of the
// destination `bytes`. Within the first `limit` indices of the inner loop a store may write its
// whole lane, since later stores overwrite the excess.
#pragma once

#include "backends/cpu/simd/highway.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

// The offsets of a side's lanes, where the compiler can keep them in registers. The first is 0.
template <int kWays>
HWY_INLINE void read_offsets(const OffsetTable& table, int64_t (&offsets)[kWays]) {
  RESTRIDE_UNROLL
  for (int i = 0; i < kWays; ++i) offsets[i] = i == 0 ? 0 : table[std::min(i, table.size() - 1)];
}

// Each lane of a vector serves a step of its own, and `upper` is where the second step's lie.
template <int kWays>
HWY_INLINE void shuffle_step(hn::Vec<TwoLanes<uint8_t>> first, hn::Vec<TwoLanes<uint8_t>> second,
                             const std::byte* lower, const std::byte* upper,
                             const int64_t (&offsets)[kWays],
                             hn::Vec<TwoLanes<uint8_t>> (&v)[kWays]) {
  const TwoLanes<uint8_t> d;
  const TwoLanes<hwy::UnsignedFromSize<std::min<size_t>(kLaneBytes / kWays, 8)>> wide;
  hn::Vec<decltype(wide)> cells[kWays];
  RESTRIDE_UNROLL
  for (int i = 0; i < kWays; ++i) {
    const auto loaded = load_lanes(d, std::array{lower + offsets[i], upper + offsets[i]});
    cells[i] = hn::BitCast(wide, kWays > 1 ? hn::TableLookupBytes(loaded, first) : loaded);
  }
  riffle<kWays>(wide, cells);
  RESTRIDE_UNROLL
  for (int i = 0; i < kWays; ++i) v[i] = hn::TableLookupBytes(hn::BitCast(d, cells[i]), second);
}

inline constexpr int64_t kSteps = kBytes<TwoLanes<uint8_t>> / kLaneBytes;

// Whether the lanes of two steps are whole words that follow each other, and can be one store.
HWY_INLINE bool joins_lanes(const Job& job) {
  return kSteps > 1 && job.inner.step * job.inner.dst_stride == job.bytes && job.bytes % 4 == 0;
}

// Steps that load and store whole lanes.
template <int kWays, bool kJoins>
HWY_NOINLINE void shuffle_freely(const Job& job, const std::byte* src, std::byte* dst,
                                 int64_t vectors, const Context& context) {
  const TwoLanes<uint8_t> d;
  const TwoLanes<uint32_t> words;
  static constexpr int32_t kJoined[][8] = {
      {0, 4}, {0, 1, 4, 5}, {0, 1, 2, 4, 5, 6}, {0, 1, 2, 3, 4, 5, 6, 7}};
  int64_t sources[kWays];
  int64_t destinations[kWays];
  read_offsets(job.sources, sources);
  read_offsets(job.destinations, destinations);
  const auto first = hn::LoadDup128(d, job.picks[0].data());
  const auto second = hn::LoadDup128(d, job.picks[1].data());
  [[maybe_unused]] const auto joined =
      hn::SetTableIndices(words, kJoined[kJoins ? job.bytes / 4 - 1 : 0]);
  const int stores = job.destinations.size();
  const int64_t src_gap = job.inner.step * job.inner.src_stride;
  const int64_t dst_gap = job.inner.step * job.inner.dst_stride;
  // A line has four lanes, so the two steps can take turns to prefetch.
  const int64_t src_ahead =
      context.src_ahead == 0 ? 0 : context.src_ahead + (address_of(src) & kLaneBytes ? src_gap : 0);
  const int64_t dst_ahead =
      context.dst_ahead == 0 ? 0 : context.dst_ahead + (address_of(dst) & kLaneBytes ? dst_gap : 0);
  for (; vectors > 0;
       --vectors, src = as_base(src + kSteps * src_gap), dst = as_base(dst + kSteps * dst_gap)) {
    prefetch_rows(src, sources, src_ahead);
    prefetch_rows(dst, destinations, dst_ahead);
    hn::Vec<decltype(d)> v[kWays];
    shuffle_step(first, second, src, as_base(src + src_gap), sources, v);
    RESTRIDE_UNROLL
    for (int i = 0; i < kWays; ++i) {
      if (HWY_UNLIKELY(i > 0 && i == stores)) break;
      if constexpr (kJoins) {
        store(words, hn::TableLookupLanes(hn::BitCast(words, v[i]), joined), dst + destinations[i]);
      } else {
        store(OneLane<uint8_t>(), lane<0>(d, v[i]), dst + destinations[i]);
      }
    }
    if (kSteps == 1 || kJoins) continue;
    std::byte* const upper = as_base(dst + dst_gap);
    RESTRIDE_UNROLL
    for (int i = 0; i < kWays; ++i) {
      if (HWY_UNLIKELY(i > 0 && i == stores)) break;
      store(OneLane<uint8_t>(), lane<1>(d, v[i]), upper + destinations[i]);
    }
  }
}

// Steps at `lower` and `upper` that store only their own bytes. Unless it may load whole lanes, it
// reads copies of them.
template <int kWays>
HWY_INLINE void shuffle_exactly(const Job& job, const std::byte* src, std::byte* dst, int64_t lower,
                                int64_t upper, bool may_load) {
  const TwoLanes<uint8_t> d;
  const int64_t steps[] = {lower, upper};
  const std::byte* from[] = {src + lower * job.inner.src_stride,
                             src + upper * job.inner.src_stride};
  int64_t offsets[kWays];
  read_offsets(job.sources, offsets);
  std::byte lanes[kWays][2][kLaneBytes];
  if (HWY_UNLIKELY(!may_load)) {
    std::memset(lanes, 0, sizeof lanes);
    for (int i = 0; i < kWays; ++i) {
      for (int s = 0; s < kSteps; ++s) std::memcpy(lanes[i][s], from[s] + offsets[i], job.count);
      offsets[i] = i * sizeof lanes[0];
    }
    from[0] = lanes[0][0];
    from[1] = lanes[0][1];
  }
  hn::Vec<decltype(d)> v[kWays];
  shuffle_step(hn::LoadDup128(d, job.picks[0].data()), hn::LoadDup128(d, job.picks[1].data()),
               from[0], from[1], offsets, v);
  RESTRIDE_UNROLL
  for (int i = 0; i < kWays; ++i) store(d, v[i], lanes[i]);
  const int64_t bytes = job.bytes;
  const std::span<const int64_t> destinations = job.destinations;
  for (int s = 0; s < kSteps; ++s) {
    std::byte* const to = dst + steps[s] * job.inner.dst_stride;
    for (size_t i = 0; i < destinations.size(); ++i) {
      move_few<kLaneBytes / 2>(lanes[i][s], to + destinations[i], bytes);
    }
  }
}

template <int kWays>
void shuffle(const Job& job, const std::byte* src, std::byte* dst, const Context& context) {
  const Walk inner = job.inner;
  const int64_t stride = kSteps * inner.step;
  const bool joins = joins_lanes(job);
  const auto freely = joins ? shuffle_freely<kWays, (kSteps > 1)> : shuffle_freely<kWays, false>;
  // Two lanes that are joined overshoot twice as far.
  const int64_t most = (joins ? 2 * job.limit - inner.extent : job.limit) / stride;
  const int64_t reach = *std::max_element(job.sources.begin(), job.sources.end()) + kLaneBytes;
  for (int64_t r = 0; r < job.repeat.extent; r = job.repeat.after(r)) {
    const std::byte* from = src + r * job.repeat.src_stride;
    std::byte* to = dst + r * job.repeat.dst_stride;
    const auto can_load = [&](int64_t x) {
      return address_of(from + x * inner.src_stride) + reach <= context.src_end;
    };
    int64_t end = most;
    while (end > 0 && !can_load(end * stride - inner.step)) --end;
    for (int64_t x = 0, done = 0; x < inner.extent; x += stride, ++done) {
      if (done < end && can_load(x)) {
        freely(job, from + x * inner.src_stride, to + x * inner.dst_stride, end - done, context);
        done = end;
        if ((x = end * stride) == inner.extent) break;
      }
      const int64_t lower = std::min(x, inner.extent - inner.step);
      const int64_t upper = std::min(x + stride, inner.extent) - inner.step;
      for (int i = 0; context.src_ahead != 0 && i < job.sources.size(); ++i) {
        prefetch(from + (address_of(from) & kLaneBytes ? upper : lower) * inner.src_stride,
                 job.sources[i] + context.src_ahead);
      }
      shuffle_exactly<kWays>(job, from, to, lower, upper, can_load(lower) && can_load(upper));
    }
  }
}

#if HWY_TARGET == HWY_AVX3
// With VBMI a lane may be a whole vector. Masks then keep each load and store to its bytes.
template <int kWays>
void shuffle_vectors(const Job& job, const std::byte* src, std::byte* dst, const Context& context) {
  constexpr int kWords = 16 / kWays;  // Of a cell.
  alignas(kLineBytes) static constexpr auto kRiffles = [] {
    std::array<int32_t, 32> picks{};
    for (int i = 0; i < 32; ++i)
      picks[i] = i / kWords % 2 * 16 + i / kWords / 2 * kWords + i % kWords;
    return picks;
  }();
  // The masked permutes, because g++ 12 warns of the undefined vector that the plain ones start
  // from.
  constexpr __mmask64 kAll = ~__mmask64{0};
  const __m512i first = _mm512_loadu_si512(job.picks[0].data());
  const __m512i second = _mm512_loadu_si512(job.picks[1].data());
  const __m512i halves[] = {_mm512_load_si512(&kRiffles[0]), _mm512_load_si512(&kRiffles[16])};
  const __mmask64 loaded = _bzhi_u64(kAll, job.count);
  const __mmask64 stored = _bzhi_u64(kAll, job.bytes);
  int64_t sources[kWays];
  int64_t destinations[kWays];
  read_offsets(job.sources, sources);
  read_offsets(job.destinations, destinations);
  const int stores = job.destinations.size();
  const Walk inner = job.inner;
  const int64_t src_ahead = context.src_ahead;
  const int64_t dst_ahead = context.dst_ahead;
  for (int64_t r = 0; r < job.repeat.extent; r = job.repeat.after(r)) {
    const std::byte* from = src + r * job.repeat.src_stride;
    std::byte* to = dst + r * job.repeat.dst_stride;
    for (int64_t x = 0, last = inner.extent - inner.step;; x = std::min(x + inner.step, last)) {
      const std::byte* in = as_base(from + x * inner.src_stride);
      std::byte* out = as_base(to + x * inner.dst_stride);
      prefetch_rows(in, sources, src_ahead);
      prefetch_rows(out, destinations, dst_ahead);
      __m512i v[kWays];
      RESTRIDE_UNROLL
      for (int i = 0; i < kWays; ++i) {
        v[i] = _mm512_maskz_loadu_epi8(loaded, in + sources[i]);
        if (kWays > 1) v[i] = _mm512_maskz_permutexvar_epi8(kAll, first, v[i]);
      }
      RESTRIDE_UNROLL
      for (int round = 1; round < kWays; round *= 2) {
        __m512i mixed[kWays];
        RESTRIDE_UNROLL
        for (int i = 0; i < kWays; ++i) {
          mixed[i] = _mm512_permutex2var_epi32(v[i / 2], halves[i % 2], v[i / 2 + kWays / 2]);
        }
        RESTRIDE_UNROLL
        for (int i = 0; i < kWays; ++i) v[i] = mixed[i];
      }
      RESTRIDE_UNROLL
      for (int i = 0; i < kWays; ++i) {
        if (i > 0 && i == stores) break;
        _mm512_mask_storeu_epi8(out + destinations[i], stored,
                                _mm512_maskz_permutexvar_epi8(kAll, second, v[i]));
      }
      if (x == last) break;
    }
  }
}
#endif

template <int kWays = 1>
Routine shuffle_routine(int64_t lane_bytes, int64_t ways) {
  if constexpr (kWays < kMaxWays) {
    if (ways > kWays) return shuffle_routine<2 * kWays>(lane_bytes, ways);
  }
#if HWY_TARGET == HWY_AVX3
  return lane_bytes == kLineBytes ? shuffle_vectors<kWays> : kAvx2.shuffle(lane_bytes, ways);
#else
  return lane_bytes == kLaneBytes ? shuffle<kWays> : nullptr;
#endif
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
