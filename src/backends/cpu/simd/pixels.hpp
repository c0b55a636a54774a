// Converts and interleaves in one loop: pixels of bytes become rows of floats, or the reverse. Only
// the number of rows is fixed. Each has one scale and one bias.
//
// A job has `count` pixels, and repeats in its two loops. It lists where each row starts on both
// sides, and in the scales.
#pragma once

#include "backends/cpu/simd/convert.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

inline constexpr int64_t kLanes = kBytes<Bytes> / kLaneBytes;
inline constexpr int64_t kPixels = std::max(kPixelStep, kCount<Floats>);

// Pixels that are `stride` bytes apart, in either direction. A vector takes one for each float.
class PixelLoader {
 public:
  HWY_INLINE PixelLoader(const Job& job, const Context& context)
      : stride_(job.bytes),
        lowest_(std::min<int64_t>((kCount<Floats> - 1) * stride_, 0)),
        span_((kCount<Floats> - 1) * std::abs(stride_) + job.sources.back() + 1),
        last_whole_(context.src_end - (lowest_ + span_ + kLaneBytes)) {}

  HWY_INLINE int64_t stride() const { return stride_; }

#if HWY_TARGET == HWY_AVX3
  HWY_INLINE IntVec picks(int64_t channel) const {
    return places(hn::Iota(Ints(), 0), channel - lowest_);
  }

  HWY_INLINE hn::Vec<Bytes> load(const std::byte* from) const {
    return {_mm512_maskz_loadu_epi8(_bzhi_u64(~uint64_t{0}, span_), from + lowest_)};
  }

  static HWY_INLINE IntVec pick(hn::Vec<Bytes> pixels, IntVec picks) {
    return {_mm512_maskz_permutexvar_epi8(0x1111111111111111, picks.raw, pixels.raw)};
  }
#else
  HWY_INLINE IntVec picks(int64_t channel) const {
    const IntVec in_lane = hn::And(hn::Iota(Ints(), 0), splat(3));
    return hn::Or(places(in_lane, channel - lowest_in_lane()), splat(~0x7f7f7fff));
  }

  HWY_INLINE hn::Vec<Bytes> load(const std::byte* from) const {
    if (HWY_UNLIKELY(address_of(from) > last_whole_)) {
      std::byte copied[kMaxPixelStride * kCount<Floats> + kLaneBytes] = {};
      move_few<kLaneBytes>(from + lowest_, copied, span_);
      return load_lanes(Bytes(), EvenPlaces{copied + (lowest_in_lane() - lowest_), 4 * stride_});
    }
    return load_lanes(Bytes(), EvenPlaces{from + lowest_in_lane(), 4 * stride_});
  }

  static HWY_INLINE IntVec pick(hn::Vec<Bytes> pixels, IntVec picks) {
    return hn::BitCast(Ints(), hn::TableLookupBytesOr0(pixels, hn::BitCast(Bytes(), picks)));
  }
#endif

 private:
  HWY_INLINE int64_t lowest_in_lane() const { return std::min<int64_t>(3 * stride_, 0); }
  HWY_INLINE IntVec places(IntVec pixels, int64_t first) const {
    return hn::Add(hn::Mul(pixels, splat(static_cast<int32_t>(stride_))),
                   splat(static_cast<int32_t>(first)));
  }

  int64_t stride_;
  int64_t lowest_;
  int64_t span_;
  [[maybe_unused]] uintptr_t last_whole_;
};

// Writes a stretch of each row in turn.
template <int64_t kLength, class To, size_t kRows>
HWY_INLINE void widen_stretch(const PixelLoader& loader, const std::byte* from, std::byte* to,
                              const int64_t (&rows)[kRows], const IntVec (&picks)[kRows],
                              const SameScales<Floats> (&scales)[kRows], const Context& context) {
  constexpr int64_t kSize = sizeof(To);
  prefetch_ahead(from, context.src_ahead, kLength * kMaxPixelStride);
  RESTRIDE_UNROLL
  for (int64_t at = 0; at < kLength * kSize; at += kLineBytes)
    prefetch_rows(to + at, rows, context.dst_ahead);
  hn::Vec<Bytes> pixels[kLength / kCount<Floats>];
  RESTRIDE_UNROLL
  for (auto& v : pixels) v = loader.load(from), from += kCount<Floats> * loader.stride();
  RESTRIDE_UNROLL
  for (size_t row = 0; row < kRows; ++row) {
    std::byte* out = as_base(to + rows[row]);
    RESTRIDE_UNROLL
    for (const auto& v : pixels) {
      const FloatVec floats = hn::ConvertTo(Floats(), PixelLoader::pick(v, picks[row]));
      write_floats<To>(multiply(floats, scales[row], 0), out);
      out += kCount<Floats> * kSize;
    }
  }
}

// Short stretches follow the long ones, and the last overlaps the one before.
template <class To, int kRows>
void widen_pixels(const Job& job, const std::byte* src, std::byte* dst, const Context& context) {
  constexpr int64_t kSize = sizeof(To);
  const PixelLoader loader(job, context);
  const int64_t count = job.count;
  int64_t rows[kRows];
  IntVec picks[kRows];
  SameScales<Floats> scales[kRows];
  for (int row = 0; row < kRows; ++row) {
    rows[row] = job.destinations[row];
    picks[row] = loader.picks(job.sources[row]);
  }
  for (Position at(job); at.is_within(); at.advance()) {
    for (int row = 0; row < kRows && at.has_new_scales(); ++row)
      scales[row] = {job, context, at.scale + job.scales[row]};
    const std::byte* const from = src + at.src;
    std::byte* const to = dst + at.dst;
    int64_t x = 0;
    for (; x + kConvertStep <= count; x += kConvertStep) {
      widen_stretch<kConvertStep, To>(loader, from + x * loader.stride(), to + x * kSize, rows,
                                      picks, scales, context);
    }
    for (; x < count; x += kPixels) {
      x = std::min(x, count - kPixels);
      widen_stretch<kPixels, To>(loader, from + x * loader.stride(), to + x * kSize, rows, picks,
                                 scales, context);
    }
  }
}

// Where each byte of the pixels lies in the vectors that pack_lanes makes of four rows each.
template <int kRows>
constexpr int packed_place(int byte) {
  const int pixel = byte / kRows;
  const int row = byte % kRows;
  return row / 4 * kLineBytes + pixel / 4 * kLaneBytes + row % 4 * 4 + pixel % 4;
}

// A lane is stored whole, and the next overwrites the excess. The last of all is exact.
template <int kRows, bool kIsLast, size_t kPacks>
HWY_INLINE void store_packs(const hn::Vec<Bytes> (&packs)[kPacks], std::byte* to) {
  alignas(kLineBytes) static constexpr auto kPicks = [] {
    std::array<std::array<uint8_t, 2 * kLineBytes>, 2> picks{};
    for (int byte = 0; byte < 2 * kLineBytes; ++byte) {
      const int place = packed_place<kRows>(byte);
      for (int pack = 0; pack < 2; ++pack) {
        const bool is_here = HWY_TARGET == HWY_AVX3 || place / kLineBytes == pack;
        picks[pack][byte] = is_here ? (place - pack * kLineBytes) & 0x7f : 0x80;
      }
    }
    return picks;
  }();
#if HWY_TARGET == HWY_AVX3
  RESTRIDE_UNROLL
  for (int at = 0; at < kPixels * kRows; at += kLineBytes) {
    const __m512i picks = _mm512_load_si512(&kPicks[0][at]);
    _mm512_mask_storeu_epi8(to + at, _bzhi_u64(~uint64_t{0}, kPixels * kRows - at),
                            _mm512_permutex2var_epi8(packs[0].raw, picks, packs[kPacks - 1].raw));
  }
#else
  constexpr int kUsed = 4 * kRows;  // The bytes that come of a lane.
  hn::Vec<Bytes> parts[kPacks];
  RESTRIDE_UNROLL
  for (size_t i = 0; i < kPacks; ++i) {
    parts[i] = hn::Zero(Bytes());
    RESTRIDE_UNROLL
    for (size_t pack = 0; pack < kPacks; ++pack) {
      const auto picks = hn::LoadDup128(Bytes(), &kPicks[pack][i * kLaneBytes]);
      parts[i] = hn::Or(parts[i], hn::TableLookupBytesOr0(packs[pack], picks));
    }
  }
  if constexpr (kUsed == kLaneBytes) return store(Bytes(), parts[0], to);
  RESTRIDE_UNROLL
  for (size_t i = 0; i < kLanes * kPacks; ++i) {
    const auto part = i < kPacks ? lane<0>(Bytes(), parts[i]) : lane<1>(Bytes(), parts[i % kPacks]);
    std::byte* const place = to + i / kPacks * kUsed + i % kPacks * kLaneBytes;
    const bool is_short = kIsLast && i + 1 == kLanes * kPacks;
    if (is_short) std::memcpy(place, &part, (kUsed - 1) % kLaneBytes + 1);
    if (!is_short) store(OneLane<uint8_t>(), part, place);
  }
#endif
}

template <bool kIsLast, class From, size_t kRows>
HWY_INLINE void narrow_vector(const std::byte* from, const int64_t (&rows)[kRows],
                              const SameScales<Arithmetic<From>> (&scales)[kRows], std::byte* to) {
  IntVec ints[kRows];
  RESTRIDE_UNROLL
  for (size_t row = 0; row < kRows; ++row) {
    const std::byte* in = from + rows[row];
    if constexpr (std::is_same_v<From, double>) {
      ints[row] = encode<uint8_t>(
          narrow_doubles<uint8_t>(multiply(load(Doubles(), in), scales[row], 0),
                                  multiply(load(Doubles(), in + kBytes<Doubles>), scales[row], 0)));
    } else {
      ints[row] = encode<uint8_t>(multiply(read_floats<From>(in), scales[row], 0));
    }
  }
  hn::Vec<Bytes> packs[(kRows + 3) / 4];
  RESTRIDE_UNROLL
  for (size_t row = 0; row < kRows; row += 4) {
    const size_t third = row + 2 < kRows ? row + 2 : row;
    packs[row / 4] = pack_lanes<uint8_t>(ints[row], ints[row + 1], ints[third],
                                         ints[std::min(third + 1, kRows - 1)]);
  }
  store_packs<kRows, kIsLast>(packs, to);
}

template <class From, int kRows>
void narrow_to_pixels(const Job& job, const std::byte* src, std::byte* dst,
                      const Context& context) {
  constexpr int64_t kSize = sizeof(From);
  constexpr int64_t kHalf = kPixels - kCount<Floats>;
  const int64_t last = job.count - kPixels;
  const int64_t src_ahead = context.src_ahead;
  const int64_t dst_ahead = context.dst_ahead;
  int64_t rows[kRows];
  std::copy_n(job.sources.begin(), kRows, rows);
  SameScales<Arithmetic<From>> scales[kRows];
  for (Position at(job); at.is_within(); at.advance()) {
    for (int row = 0; row < kRows && at.has_new_scales(); ++row)
      scales[row] = {job, context, at.scale + job.scales[row]};
    for (int64_t next = 0; next < last + kPixels; next += kPixels) {
      const int64_t x = std::min(next, last);
      const std::byte* from = as_base(src + at.src + x * kSize);
      std::byte* to = as_base(dst + at.dst + x * kRows);
      if (next * kSize % kLineBytes == 0) prefetch_rows(from, rows, src_ahead);
      if (kPixels * kSize > kLineBytes) prefetch_rows(from + kLineBytes, rows, src_ahead);
      prefetch_ahead(to, dst_ahead, kPixels * kRows);
      if constexpr (kHalf > 0) narrow_vector<false, From>(from, rows, scales, to);
      narrow_vector<true, From>(from + kHalf * kSize, rows, scales, to + kHalf * kRows);
    }
  }
}

// On the web, the size of the download counts for more.
using PixelFloats = std::conditional_t<HWY_ARCH_WASM, TypeList<float>, Halves::With<float>>;

inline Routine from_pixels_routine(DType to, int64_t rows, [[maybe_unused]] int64_t count) {
#if HWY_TARGET == HWY_AVX3
  if (count < kPixels) return kAvx2.from_pixels(to, rows, count);
#endif
  return with_pair<TypeList<uint8_t>, PixelFloats>(uint8, to, [rows]<class To>(uint8_t, To) {
    constexpr Routine kRoutines[] = {widen_pixels<To, 1>, widen_pixels<To, 2>, widen_pixels<To, 3>,
                                     widen_pixels<To, 4>};
    return kRoutines[rows - 1];
  });
}

inline Routine to_pixels_routine(DType from, int64_t rows, [[maybe_unused]] int64_t count) {
#if HWY_TARGET == HWY_AVX3
  if (count < kPixels) return kAvx2.to_pixels(from, rows, count);
#endif
  using Sources = std::conditional_t<HWY_ARCH_WASM, PixelFloats, PixelFloats::With<double>>;
  return with_pair<Sources, TypeList<uint8_t>>(
      from, uint8, [rows]<class From>(From, uint8_t) -> Routine {
        if (rows == 3) return narrow_to_pixels<From, 3>;
        if (rows == 4) return narrow_to_pixels<From, 4>;
        if constexpr (!HWY_ARCH_WASM && sizeof(From) <= 4) {
          if (rows == 2) return narrow_to_pixels<From, 2>;
          if (rows == 6) return narrow_to_pixels<From, 6>;
          if (rows == 8) return narrow_to_pixels<From, 8>;
        }
        return nullptr;
      });
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
