// Highway, set up for the one instruction set that the including file names, and shared helpers.
//
// No file is compiled with -mavx2 or the like. Only the functions between HWY_BEFORE_NAMESPACE and
// HWY_AFTER_NAMESPACE get the instruction set, and each set has its own namespace. So no inline
// function that files share, such as std::vector's, can carry AVX2 code to an older processor.
#pragma once

#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES  // Unused, and the first processors with SSE4 lack them.
#define HWY_IS_DEBUG_BUILD 0    // Its assertions would need its compiled library.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/simd/moves.hpp"

// Highway's AVX-512 does not include VBMI. Ours does, from here on.
#if HWY_TARGET == HWY_AVX3 && (defined(__GNUC__) || defined(__clang__))
#undef HWY_BEFORE_NAMESPACE
#define HWY_BEFORE_NAMESPACE() \
  HWY_PUSH_ATTRIBUTES(HWY_TARGET_STR ",avx512vbmi") static_assert(true, "for the semicolon")
#endif

// Arrays of vectors stay in registers only if the loops over them are unrolled. A sanitizer's
// checks would be unrolled with them, and take minutes to compile.
#if (defined(__GNUC__) || defined(__clang__)) && !HWY_IS_ASAN && !HWY_IS_TSAN
#define RESTRIDE_UNROLL _Pragma("GCC unroll 32")
#else
#define RESTRIDE_UNROLL
#endif

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Full = hn::ScalableTag<T>;
// Most shuffles between lanes are written for no more than two.
template <class T>
using TwoLanes = hn::CappedTag<T, 2 * kLaneBytes / sizeof(T)>;
template <class T>
using OneLane = hn::FixedTag<T, kLaneBytes / sizeof(T)>;

template <class D>
inline constexpr int64_t kCount = static_cast<int64_t>(hn::MaxLanes(D()));
template <class D>
inline constexpr int64_t kBytes = kCount<D>* int64_t{sizeof(hn::TFromD<D>)};

// All memory is reached as bytes, since a tensor's elements need not be aligned.
template <class D>
HWY_INLINE hn::Vec<D> load(D d, const void* from) {
  return hn::BitCast(d,
                     hn::LoadU(hn::Repartition<uint8_t, D>(), static_cast<const uint8_t*>(from)));
}

template <class D>
HWY_INLINE void store(D /*d*/, hn::Vec<D> v, void* to) {
  const hn::Repartition<uint8_t, D> bytes;
  hn::StoreU(hn::BitCast(bytes, v), bytes, static_cast<uint8_t*>(to));
}

using Bytes = Full<uint8_t>;

template <size_t kRows>
HWY_INLINE void prefetch_rows(const std::byte* at, const int64_t (&rows)[kRows], int64_t ahead) {
  if (HWY_LIKELY(ahead == 0)) return;
  const auto* base = as_base(reinterpret_cast<const std::byte*>(address_of(at) + ahead));
  RESTRIDE_UNROLL
  for (const int64_t row : rows) prefetch(base, row);
}

HWY_INLINE void copy_line(const std::byte* src, std::byte* dst) {
  RESTRIDE_UNROLL
  for (int64_t at = 0; at < kLineBytes; at += kBytes<Bytes>) {
    store(Bytes(), load(Bytes(), src + at), dst + at);
  }
}

// Loads each lane from an address of its own: lane i from `places[i]`.
template <class D, class Places>
HWY_INLINE hn::Vec<D> load_lanes(D d, const Places& places, int first = 0) {
  if constexpr (kBytes<D> == kLaneBytes) {
    return load(d, places[first]);
  } else {
    const hn::Half<D> half;
    const auto upper = load_lanes(half, places, first + kBytes<D> / kLaneBytes / 2);
    return hn::Combine(d, upper, load_lanes(half, places, first));
  }
}

struct EvenPlaces {
  const std::byte* start;
  int64_t stride;
  HWY_INLINE const std::byte* operator[](int64_t i) const { return start + i * stride; }
};

template <int kLane, class D>
HWY_INLINE auto lane(D /*d*/, hn::Vec<D> v) {
  if constexpr (kBytes<D> == kLaneBytes) {
    return v;
  } else if constexpr (kLane == 0) {
    return hn::LowerHalf(hn::Half<D>(), v);
  } else {
    return hn::UpperHalf(hn::Half<D>(), v);
  }
}

template <class D>
HWY_INLINE hn::Vec<D> shuffle_lanes(D d, hn::Vec<D> v, const uint8_t* picks) {
  const hn::Repartition<uint8_t, D> bytes;
  return hn::BitCast(d, hn::TableLookupBytes(hn::BitCast(bytes, v), hn::LoadDup128(bytes, picks)));
}

// Shuffles the elements of kVectors vectors like a deck of cards, lane by lane. Each round rotates
// the bits of an element's number (vector, place) left by one, so log2(kWays) rounds interleave
// kWays rows. That alone gives transposes, interleaving and deinterleaving.
template <int64_t kWays, class D, size_t kVectors>
HWY_INLINE void riffle(D d, hn::Vec<D> (&v)[kVectors]) {
  if constexpr (kWays > 1) {
    hn::Vec<D> mixed[kVectors];
    RESTRIDE_UNROLL
    for (size_t i = 0; i < kVectors / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, v[i], v[i + kVectors / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + kVectors / 2]);
    }
    RESTRIDE_UNROLL
    for (size_t i = 0; i < kVectors; ++i) v[i] = mixed[i];
    riffle<kWays / 2>(d, v);
  }
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
