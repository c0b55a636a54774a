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

// Each lane of a vector serves a step of its own.
template <int kWays>
class ShuffledLanes {
  using D = TwoLanes<uint8_t>;
  using Cells = TwoLanes<hwy::UnsignedFromSize<std::min<size_t>(kLaneBytes / kWays, 8)>>;

 public:
  static constexpr int64_t kLanes = kBytes<D> / kLaneBytes;

  HWY_INLINE explicit ShuffledLanes(const Job& job)
      : first_(hn::LoadDup128(D(), job.picks[0].data())),
        second_(hn::LoadDup128(D(), job.picks[1].data())),
        stores_(job.destinations.size()) {
    for (int i = 0; i < kWays; ++i) {
      sources[i] = job.sources[std::min(i, job.sources.size() - 1)];
      destinations[i] = job.destinations[std::min(i, stores_ - 1)];
    }
  }

  // The upper lanes lie so many bytes after the lower ones.
  template <bool kIsExact>
  HWY_INLINE void move(const std::byte* src, const int64_t* offsets, int64_t src_gap,
                       std::byte* dst, int64_t dst_gap, int64_t bytes) const {
    hn::Vec<Cells> cells[kWays];
    RESTRIDE_UNROLL
    for (int i = 0; i < kWays; ++i) {
      const auto loaded = load_lanes(D(), EvenPlaces{src + offsets[i], src_gap});
      cells[i] = hn::BitCast(Cells(), kWays > 1 ? hn::TableLookupBytes(loaded, first_) : loaded);
    }
    riffle<kWays>(Cells(), cells);
    hn::Vec<D> v[kWays];
    RESTRIDE_UNROLL
    for (int i = 0; i < kWays; ++i)
      v[i] = hn::TableLookupBytes(hn::BitCast(D(), cells[i]), second_);
    store_lanes<0, kIsExact>(v, dst, bytes);
    if constexpr (kLanes > 1) store_lanes<1, kIsExact>(v, dst + dst_gap, bytes);
  }

  int64_t sources[kWays];
  int64_t destinations[kWays];

 private:
  template <int kLane, bool kIsExact>
  HWY_INLINE void store_lanes(const hn::Vec<D> (&v)[kWays], std::byte* dst, int64_t bytes) const {
    [[maybe_unused]] std::byte lanes[kWays][kLaneBytes];
    RESTRIDE_UNROLL
    for (int i = 0; i < kWays; ++i) {
      if (!kIsExact && i > 0 && i == stores_) return;
      store(OneLane<uint8_t>(), lane<kLane>(D(), v[i]),
            kIsExact ? lanes[i] : dst + destinations[i]);
    }
    for (int i = 0; kIsExact && i < stores_; ++i) {
      move_few<kLaneBytes / 2>(lanes[i], dst + destinations[i], bytes);
    }
  }

  hn::Vec<D> first_;
  hn::Vec<D> second_;
  int stores_;
};

// Copies lanes that lie so near the source's end that they cannot be loaded whole.
HWY_NOINLINE inline void copy_lanes(const Job& job, const std::byte* src, std::byte* lanes) {
  for (const int64_t offset : job.sources) {
    move_few<kLaneBytes / 2>(src + offset, std::exchange(lanes, lanes + kLaneBytes), job.count);
  }
}

template <int kWays>
void shuffle(const Job& job, const std::byte* src, std::byte* dst, const Context& context) {
  static constexpr int64_t kCopied[kMaxWays] = {0,   16,  32,  48,  64,  80,  96,  112,
                                                128, 144, 160, 176, 192, 208, 224, 240};
  const ShuffledLanes<kWays> lanes(job);
  const Walk inner = job.inner;
  const int64_t stride = lanes.kLanes * inner.step;
  const int64_t src_gap = inner.step * inner.src_stride;
  const int64_t dst_gap = inner.step * inner.dst_stride;
  const int64_t src_ahead = context.src_ahead;
  const int64_t dst_ahead = context.dst_ahead;
  const int64_t reach = *std::max_element(job.sources.begin(), job.sources.end()) + kLaneBytes;
  for (int64_t r = 0; r < job.repeat.extent; r = job.repeat.after(r)) {
    const std::byte* from = src + r * job.repeat.src_stride;
    std::byte* to = dst + r * job.repeat.dst_stride;
    const auto can_load = [&](int64_t x) {
      return address_of(from + x * inner.src_stride) + reach <= context.src_end;
    };
    int64_t limit = job.limit;
    while (limit >= stride && !can_load(limit - inner.step)) limit -= inner.step;
    for (int64_t x = 0; x < inner.extent; x += stride) {
      if (can_load(x)) {
        for (; x + stride <= limit; x += stride) {
          const std::byte* in = from + x * inner.src_stride;
          std::byte* out = to + x * inner.dst_stride;
          prefetch_rows(in, lanes.sources, src_ahead);
          prefetch_rows(out, lanes.destinations, dst_ahead);
          lanes.template move<false>(in, lanes.sources, src_gap, out, dst_gap, 0);
        }
        if (x >= inner.extent) break;
      }
      const int64_t lower = std::min(x, inner.extent - inner.step);
      const int64_t gap = std::min(x + stride, inner.extent) - inner.step - lower;
      const std::byte* in = from + lower * inner.src_stride;
      const int64_t* offsets = lanes.sources;
      int64_t in_gap = gap * inner.src_stride;
      prefetch_rows(in, lanes.sources, src_ahead);
      std::byte copied[2][kWays * kLaneBytes];
      if (!can_load(lower) || !can_load(lower + gap)) {
        std::memset(copied, 0, sizeof copied);
        copy_lanes(job, in, copied[0]);
        copy_lanes(job, in + std::exchange(in_gap, sizeof copied[0]), copied[1]);
        in = copied[0];
        offsets = kCopied;
      }
      lanes.template move<true>(in, offsets, in_gap, to + lower * inner.dst_stride,
                                gap * inner.dst_stride, job.bytes);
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
  const ShuffledLanes<kWays> lanes(job);
  const int stores = job.destinations.size();
  const Walk inner = job.inner;
  const int64_t src_ahead = context.src_ahead;
  const int64_t dst_ahead = context.dst_ahead;
  for (int64_t r = 0; r < job.repeat.extent; r = job.repeat.after(r)) {
    const std::byte* from = src + r * job.repeat.src_stride;
    std::byte* to = dst + r * job.repeat.dst_stride;
    for (int64_t x = 0, last = inner.extent - inner.step;; x = std::min(x + inner.step, last)) {
      const std::byte* in = from + x * inner.src_stride;
      std::byte* out = to + x * inner.dst_stride;
      prefetch_rows(in, lanes.sources, src_ahead);
      prefetch_rows(out, lanes.destinations, dst_ahead);
      __m512i v[kWays];
      RESTRIDE_UNROLL
      for (int i = 0; i < kWays; ++i) {
        v[i] = _mm512_maskz_loadu_epi8(loaded, in + lanes.sources[i]);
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
        _mm512_mask_storeu_epi8(out + lanes.destinations[i], stored,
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
