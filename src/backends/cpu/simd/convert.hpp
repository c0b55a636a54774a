// Widens, scales and narrows rows of elements in registers.
//
// There is a routine from every type to float32, one from float32 to every type, and one for each
// pair of the few types that images and models have. Any other pair takes two of them. So a new
// type adds two routines, however many types there are.
#pragma once

#include <array>
#include <utility>

#include "backends/cpu/simd/formats.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

using CommonTypes = TypeList<uint8_t, Float16, BFloat16>;
using CommonSources = CommonTypes::With<double>;  // NumPy's default.

inline constexpr int64_t kStepVectors = kConvertStep / kCount<Floats>;

// Saturates, and leaves the integer in the low bits: adding 1.5 * 2^23 rounds half to even.
template <class T>
HWY_INLINE hn::Vec<Bytes> round_into_low_bits(FloatVec v) {
  const FloatVec capped = hn::Min(v, splat(float{hwy::LimitsMax<T>()}));
  if constexpr (std::is_signed_v<T>) {
    v = hn::IfThenElseZero(hn::Eq(v, v), hn::Max(capped, splat(float{hwy::LimitsMin<T>()})));
  } else {
    v = hn::IfThenElseZero(hn::Gt(v, splat(0.0F)), capped);
  }
  return hn::BitCast(Bytes(), hn::Add(v, splat(0x1.8p23F)));
}

// Packs as many vectors as fill one. Each lane first takes the low bytes of that lane of every
// part, and the pieces are then put in order across the lanes.
template <class T>
HWY_INLINE void write_integers(const FloatVec* parts, std::byte* dst) {
  constexpr int kSize = sizeof(T);
  constexpr int kParts = 4 / kSize;
  constexpr int kFloatsPerLane = kLaneBytes / 4;
  constexpr int kLanes = kBytes<Bytes> / kLaneBytes;
  alignas(kLaneBytes) static constexpr auto kPicks = [] {
    std::array<std::array<uint8_t, kLaneBytes>, kParts> picks{};
    for (int byte = 0; byte < kLaneBytes; ++byte) {
      const int element = byte / kSize;
      for (auto& part : picks) part[byte] = ShuffleChunk::kSkip;
      picks[element / kFloatsPerLane][byte] = element % kFloatsPerLane * 4 + byte % kSize;
    }
    return picks;
  }();
  static constexpr auto kOrder = [] {
    std::array<int32_t, kCount<Ints>> order{};
    for (int i = 0; i < kCount<Ints>; ++i) {
      const int piece = i / kSize;
      order[i] = (piece % kLanes * kParts + piece / kLanes) * kSize + i % kSize;
    }
    return order;
  }();
  auto packed = hn::Zero(Bytes());
  RESTRIDE_UNROLL
  for (int part = 0; part < kParts; ++part) {
    const auto picks = hn::LoadDup128(Bytes(), kPicks[part].data());
    packed = hn::Or(packed, hn::TableLookupBytesOr0(round_into_low_bits<T>(parts[part]), picks));
  }
  IntVec words = hn::BitCast(Ints(), packed);
  if constexpr (kLanes > 1) {
    words = hn::TableLookupLanes(words, hn::SetTableIndices(Ints(), kOrder.data()));
  }
  store(Ints(), words, dst);
}

// The three ways to scale. `at` is the vector's place in the period.
struct Unscaled {
  static constexpr bool kHasPeriod = false;
  HWY_INLINE Unscaled(Scaling /*scaling*/, int64_t /*index*/) {}
  HWY_INLINE FloatVec apply(FloatVec v, int64_t /*at*/) const { return v; }
};

struct ScaledAlike {
  static constexpr bool kHasPeriod = false;
  HWY_INLINE ScaledAlike(Scaling scaling, int64_t index)
      : scale(splat(scaling.scale[index])), bias(splat(scaling.bias[index])) {}
  HWY_INLINE FloatVec apply(FloatVec v, int64_t /*at*/) const {
    return hn::Add(hn::Mul(v, scale), bias);
  }
  FloatVec scale;
  FloatVec bias;
};

struct ScaledInTurn {
  static constexpr bool kHasPeriod = true;
  HWY_INLINE ScaledInTurn(Scaling scaling, int64_t /*index*/) : arrays(scaling) {}
  HWY_INLINE FloatVec apply(FloatVec v, int64_t at) const {
    return hn::Add(hn::Mul(v, load(Floats(), arrays.scale + at)), load(Floats(), arrays.bias + at));
  }
  Scaling arrays;
};

// Reads elements that lie end to end.
template <class From, class To>
struct RowReader : Format<From> {
  // A conversion that narrows waits mostly for its source. The processor's own prefetching falls
  // behind whenever a kernel takes its turn, and the next tile most often continues the row.
  static constexpr bool kPrefetches = sizeof(From) > sizeof(To);
  static constexpr int64_t stride = sizeof(From);
  HWY_INLINE explicit RowReader(const ConvertJob& /*job*/) {}
};

inline constexpr int64_t kPrefetchBytes = 2048;

template <class To, class Reader, class Scaler>
HWY_INLINE void convert_step(const Reader& reader, const std::byte* src, std::byte* dst,
                             const Scaler& scaler, int64_t at) {
  if constexpr (Reader::kPrefetches) {
    RESTRIDE_UNROLL
    for (int64_t line = 0; line < kConvertStep * Reader::stride; line += kLineBytes) {
      prefetch(src, kPrefetchBytes + line);
    }
  }
  constexpr bool kIsShort = std::is_integral_v<To> && sizeof(To) <= 2;
  constexpr bool kPacks = kIsShort && HWY_TARGET != HWY_AVX3;  // That narrows as it stores.
  constexpr int64_t kParts = kPacks ? 4 / sizeof(To) : 1;
  RESTRIDE_UNROLL
  for (int64_t first = 0; first < kStepVectors; first += kParts) {
    FloatVec parts[kParts];
    RESTRIDE_UNROLL
    for (int64_t part = 0; part < kParts; ++part) {
      const int64_t x = (first + part) * kCount<Floats>;
      parts[part] = scaler.apply(reader.read(src + x * reader.stride), at + x);
    }
    std::byte* to = dst + first * kCount<Floats> * sizeof(To);
    if constexpr (kPacks) {
      write_integers<To>(parts, to);
    } else if constexpr (kIsShort) {
      const hn::Rebind<hwy::MakeUnsigned<To>, Floats> narrow;
      const auto bits = hn::BitCast(Full<uint32_t>(), round_into_low_bits<To>(parts[0]));
      store(narrow, hn::TruncateTo(narrow, bits), to);
    } else {
      Format<To>::write(parts[0], to);
    }
  }
}

// The last step of a row overlaps the one before. So does the second of a long row, which starts
// where stores no longer cross cache lines. Between such breaks, the steps run in a tight loop.
template <class Reader, class To, class Scaler>
HWY_INLINE void convert_rows(const ConvertJob& job, const std::byte* src, std::byte* dst,
                             Scaling scaling) {
  constexpr int64_t kLongRow = 8 * kConvertStep;
  const Reader reader(job);
  const int64_t count = job.count;
  const int64_t last = count - kConvertStep;
  const int64_t period = job.period;
  const Loop repeat = job.repeat;
  for (int64_t row = 0; row < repeat.extent; ++row) {
    const std::byte* from = src + row * repeat.src_stride;
    std::byte* to = dst + row * repeat.dst_stride;
    const Scaler scaler(scaling, row * repeat.scale_stride);
    const auto place = static_cast<int64_t>(reinterpret_cast<uintptr_t>(to) / sizeof(To));
    int64_t skew = last >= kLongRow ? place & (kConvertStep - 1) : 0;
    for (int64_t x = 0, lap = 0; x < count; x -= std::exchange(skew, 0)) {
      x = std::min(x, last);
      int64_t stop = skew > 0 ? 0 : last;
      if constexpr (Scaler::kHasPeriod) {
        if (x >= lap + period) lap += period;
        stop = std::min(stop, lap + period - 1);
      }
      for (; x <= stop; x += kConvertStep) {
        convert_step<To>(reader, from + x * reader.stride, to + x * sizeof(To), scaler, x - lap);
      }
    }
  }
}

template <class From, class To>
void convert(const ConvertJob& job, const std::byte* src, std::byte* dst, Scaling scaling) {
  using Reader = RowReader<From, To>;
  if (scaling.scale == nullptr) return convert_rows<Reader, To, Unscaled>(job, src, dst, scaling);
  if (job.period == 0) return convert_rows<Reader, To, ScaledAlike>(job, src, dst, scaling);
  convert_rows<Reader, To, ScaledInTurn>(job, src, dst, scaling);
}

inline ConvertRoutine convert_routine(DType from, DType to) {
  if (to == float32) {
    return VectorSources::visit(from,
                                []<class T>(T) -> ConvertRoutine { return convert<T, float>; });
  }
  if (from == float32) {
    return VectorResults::visit(to, []<class T>(T) -> ConvertRoutine { return convert<float, T>; });
  }
#if !HWY_ARCH_WASM  // There the size of the download counts for more.
  if (CommonSources::index_of(from) >= 0 && CommonTypes::index_of(to) >= 0) {
    return CommonSources::visit(from, [to]<class From>(From) {
      return CommonTypes::visit(to,
                                []<class To>(To) -> ConvertRoutine { return convert<From, To>; });
    });
  }
#endif
  return nullptr;
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
