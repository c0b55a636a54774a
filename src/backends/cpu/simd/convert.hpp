// Widens, scales and narrows elements in registers.
//
// There is a routine from most types to float32, one from float32 and float64 to those types, and
// one for each pair of the few that images and models have. The wide integers have plain loops to
// and from int64 and float64. Any other pair takes several of these.
//
// A job has rows of `count` elements, in its two loops.
#pragma once

#include "backends/cpu/simd/formats.hpp"
#include "backends/cpu/simd/interleave.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

// The vectors in which elements of this type are scaled.
template <class From>
using Arithmetic = std::conditional_t<std::is_same_v<From, double>, Doubles, Floats>;

// One scale and one bias, for a whole row.
template <class D>
struct SameScales {
  SameScales() = default;
  HWY_INLINE SameScales(const Job& job, const Context& context, int64_t index) {
    hn::TFromD<D> numbers[] = {1, 0};
    for (int which = 0; which < 2 && job.formula != Formula::Cast; ++which) {
      std::memcpy(&numbers[which],
                  context.operands[which] + index * job.is_indexed[which] * sizeof numbers[0],
                  sizeof numbers[0]);
    }
    scales = hn::Set(D(), numbers[0]);
    biases = hn::Set(D(), numbers[1]);
  }
  HWY_INLINE hn::Vec<D> scale(int64_t /*at*/) const { return scales; }
  HWY_INLINE hn::Vec<D> bias(int64_t /*at*/) const { return biases; }
  HWY_INLINE void advance(int64_t /*count*/) {}

  hn::Vec<D> scales;
  hn::Vec<D> biases;
};

// One of each for each element. They repeat after the job's `limit`, which is at least a step, and
// go on for a step more.
template <class D>
struct VaryingScales {
  static constexpr int64_t kSize = sizeof(hn::TFromD<D>);
  HWY_INLINE VaryingScales(const Job& job, const Context& context, int64_t index)
      : scales(context.operands[0] + index * kSize),
        biases(context.operands[1] + index * kSize),
        period(job.limit) {}
  HWY_INLINE hn::Vec<D> scale(int64_t at) const { return load(D(), scales + (place + at) * kSize); }
  HWY_INLINE hn::Vec<D> bias(int64_t at) const { return load(D(), biases + (place + at) * kSize); }
  HWY_INLINE void advance(int64_t count) {
    place += count - (place + count >= period ? period : 0);
  }

  const std::byte* scales;
  const std::byte* biases;
  int64_t period;
  int64_t place = 0;
};

// Every piece of a job branches alike, which costs less than a routine for each formula would.
template <class D, class Scales>
HWY_INLINE void evaluate(Formula formula, const Scales& scales, int64_t at, Piece<D>& piece) {
  if (HWY_LIKELY(formula == Formula::Multiply)) {
    RESTRIDE_UNROLL
    for (auto& v : piece)
      v = hn::Add(hn::Mul(v, scales.scale(at)), scales.bias(at)), at += kCount<D>;
  } else if (formula == Formula::Dequantize) {
    RESTRIDE_UNROLL
    for (auto& v : piece)
      v = hn::Mul(hn::Sub(v, scales.bias(at)), scales.scale(at)), at += kCount<D>;
  } else if (formula != Formula::Cast) {
    RESTRIDE_UNROLL
    for (auto& v : piece) {
      v = hn::Div(v, scales.scale(at));
      v = hn::Add(formula == Formula::Quantize ? hn::Round(v) : v, scales.bias(at));
      at += kCount<D>;
    }
  }
}

// Reads elements that lie end to end.
template <class From>
struct RowReader {
  using D = Arithmetic<From>;
  static constexpr int64_t stride = sizeof(From);

  HWY_INLINE RowReader(const Job& /*job*/, const Context& /*context*/) {}
  HWY_INLINE void read(const std::byte* from, Piece<D>& piece) const {
    RESTRIDE_UNROLL
    for (auto& v : piece) {
      if constexpr (std::is_same_v<From, double>) {
        v = load(D(), from);
      } else {
        v = read_floats<From>(from);
      }
      from += kCount<D> * stride;
    }
  }
};

// Reads one byte of each pixel. Pixels are the job's `bytes` apart, in either direction, and a lane
// holds four.
struct PixelReader {
  using D = Floats;

  HWY_INLINE PixelReader(const Job& job, const Context& context)
      : stride(job.bytes),
        picks(hn::LoadDup128(Bytes(), job.picks[0].data())),
        lowest(std::min<int64_t>((kPiece - 1) * stride, 0)),
        span((kPiece - 1) * std::abs(stride) + 1),
        last_whole(context.src_end - (lowest + span + kLaneBytes)) {}

  HWY_INLINE void read(const std::byte* from, Piece<D>& piece) const {
    std::byte copied[6 * kPiece];
    if (HWY_UNLIKELY(address_of(from) > last_whole)) {
      std::memset(copied, 0, sizeof copied);
      std::memcpy(copied, from + lowest, span);
      from = copied - lowest;
    }
    from += std::min<int64_t>(3 * stride, 0);
    RESTRIDE_UNROLL
    for (int i = 0; i < kParts; ++i) {
      const auto pixels =
          load_lanes(Bytes(), EvenPlaces{from + i * kCount<D> * stride, 4 * stride});
      piece[i] = hn::ConvertTo(D(), hn::BitCast(Ints(), hn::TableLookupBytesOr0(pixels, picks)));
    }
  }

  int64_t stride;
  hn::Vec<Bytes> picks;
  int64_t lowest;
  int64_t span;
  uintptr_t last_whole;
};

// A piece, scaled, as floats that round to the right `To`.
template <class To, class Reader, class Scales>
HWY_INLINE void read_scaled(const Reader& reader, const std::byte* from, Formula formula,
                            const Scales& scales, int64_t at, Piece<Floats>& floats) {
  if constexpr (std::is_same_v<typename Reader::D, Floats>) {
    reader.read(from, floats);
    evaluate<Floats>(formula, scales, at, floats);
  } else {
    Piece<Doubles> doubles;
    reader.read(from, doubles);
    evaluate<Doubles>(formula, scales, at, doubles);
    RESTRIDE_UNROLL
    for (int i = 0; i < kParts; ++i) {
      floats[i] = hn::Combine(Floats(), narrow_doubles<To>(doubles[2 * i + 1]),
                              narrow_doubles<To>(doubles[2 * i]));
    }
  }
}

template <class To, class Reader, class Scales>
HWY_INLINE void convert_step(const Reader& reader, const std::byte* src, std::byte* dst,
                             Formula formula, const Scales& scales) {
  RESTRIDE_UNROLL
  for (int64_t at = 0; at < kConvertStep; at += kPiece) {
    if constexpr (std::is_same_v<To, double>) {
      Piece<Doubles> piece;
      reader.read(src + at * reader.stride, piece);
      evaluate<Doubles>(formula, scales, at, piece);
      RESTRIDE_UNROLL
      for (int i = 0; i < 2 * kParts; ++i)
        store(Doubles(), piece[i], dst + at * 8 + i * kBytes<Doubles>);
    } else {
      Piece<Floats> piece;
      read_scaled<To>(reader, src + at * reader.stride, formula, scales, at, piece);
      write_piece<To>(piece, dst + at * sizeof(To));
    }
  }
}

// The last step of a row overlaps the one before. So does the second of a long row, which starts
// where stores no longer cross cache lines.
template <class Reader, class To, template <class> class Scales>
void convert_rows(const Job& job, const std::byte* src, std::byte* dst, const Context& context) {
  constexpr int64_t kLongRow = 8 * kConvertStep;
  const Reader reader(job, context);
  const Formula formula = job.formula;
  const int64_t last = job.count - kConvertStep;
  const Loop inner = job.inner;
  const int64_t src_ahead = context.src_ahead;
  const int64_t dst_ahead = context.dst_ahead;
  for (int64_t r = 0; r < job.repeat.extent; ++r) {
    for (int64_t i = 0; i < inner.extent; ++i) {
      const std::byte* from = src + r * job.repeat.src_stride + i * inner.src_stride;
      std::byte* to = dst + r * job.repeat.dst_stride + i * inner.dst_stride;
      Scales<typename Reader::D> scales(job, context,
                                        r * job.repeat.scale_stride + i * inner.scale_stride);
      const auto skew =
          static_cast<int64_t>(address_of(to) % kLineBytes / sizeof(To) % kConvertStep);
      int64_t step = kConvertStep - (last >= kLongRow ? skew : 0);
      for (int64_t x = 0;; x += std::exchange(step, kConvertStep)) {
        if ((src_ahead | dst_ahead) != 0) {
          prefetch_ahead(from + x * reader.stride, src_ahead,
                         kConvertStep * std::abs(reader.stride));
          prefetch_ahead(to + x * sizeof(To), dst_ahead, kConvertStep * sizeof(To));
        }
        convert_step<To>(reader, from + x * reader.stride, to + x * sizeof(To), formula, scales);
        if (HWY_UNLIKELY(x + step > last)) {
          if (x == last) break;
          step = last - x;
        }
        scales.advance(step);
      }
    }
  }
}

// Converts a few rows, and interleaves them as pixels of bytes. The job lists where each row starts
// in the source, and in place of the destination, in the scales.
template <class From, int kRows>
void convert_to_pixels(const Job& job, const std::byte* src, std::byte* dst,
                       const Context& context) {
  const RowReader<From> reader(job, context);
  const int64_t last = job.count - kPiece;
  const int64_t src_ahead = context.src_ahead;
  const int64_t dst_ahead = context.dst_ahead;
  int64_t rows[kRows];
  std::copy_n(job.sources.begin(), kRows, rows);
  for (int64_t r = 0; r < job.repeat.extent; ++r) {
    for (int64_t i = 0; i < job.inner.extent; ++i) {
      const std::byte* from = src + r * job.repeat.src_stride + i * job.inner.src_stride;
      std::byte* to = dst + r * job.repeat.dst_stride + i * job.inner.dst_stride;
      const int64_t index = r * job.repeat.scale_stride + i * job.inner.scale_stride;
      SameScales<Arithmetic<From>> scales[kRows];
      for (int row = 0; row < kRows; ++row)
        scales[row] = {job, context, index + job.destinations[row]};
      for (int64_t x = 0;; x = std::min(x + kPiece, last)) {
        hn::Vec<PieceBytes> bytes[kRows];
        RESTRIDE_UNROLL
        for (int row = 0; row < kRows; ++row) {
          const std::byte* in = from + rows[row] + x * reader.stride;
          prefetch_ahead(in, src_ahead, kPiece * reader.stride);
          Piece<Floats> piece;
          read_scaled<uint8_t>(reader, in, Formula::Multiply, scales[row], 0, piece);
          bytes[row] = pack_bytes<uint8_t>(piece);
        }
        prefetch_ahead(to + x * kRows, dst_ahead, kPiece * kRows);
        store_pixels(PieceBytes(), bytes, to + x * kRows);
        if (x == last) break;
      }
    }
  }
}

// Few instruction sets convert integers of 64 bits, so the compiler does what it can. Unless the
// job's `bytes` is 0, a float64 goes on to a shorter float, and is rounded to odd.
template <class From, class To>
void cast_rows(const Job& job, const std::byte* src, std::byte* dst, const Context& /*context*/) {
  const int64_t count = job.count;
  const bool goes_on = job.bytes != 0;
  for (int64_t r = 0; r < job.repeat.extent * job.inner.extent; ++r) {
    const int64_t outer = r / job.inner.extent;
    const int64_t inner = r % job.inner.extent;
    const std::byte* from = src + outer * job.repeat.src_stride + inner * job.inner.src_stride;
    std::byte* to = dst + outer * job.repeat.dst_stride + inner * job.inner.dst_stride;
    for (int64_t i = 0; i < count; ++i) {
      From x;
      std::memcpy(&x, from + i * sizeof x, sizeof x);
      To y;
      if constexpr (std::is_integral_v<To>) {
        y = saturate<To>(x);
      } else {
        y = goes_on ? to_odd_double(x) : static_cast<double>(x);
      }
      std::memcpy(to + i * sizeof y, &y, sizeof y);
    }
  }
}

using ShortTypes = TypeList<uint8_t, int8_t, uint16_t, int16_t, Float16, BFloat16, Float8E4M3FN,
                            Float8E5M2, float>;
using Halves = TypeList<Float16, BFloat16>;
using Quantized = TypeList<uint8_t, int8_t>;
using WideIntegers = TypeList<int32_t, uint32_t, int64_t, uint64_t>;
using Integers = WideIntegers::With<uint8_t, int8_t, uint16_t, int16_t>;

// What `choose` gives for a pair of types from two lists, if they are in them.
template <class Sources, class Results, class Choose>
Routine with_pair(DType from, DType to, const Choose& choose) {
  if (Sources::index_of(from) < 0 || Results::index_of(to) < 0) return nullptr;
  return Sources::visit(from, [&](auto source) {
    return Results::visit(to, [&](auto result) -> Routine { return choose(source, result); });
  });
}

inline Routine convert_routine(DType from, DType to, bool scales_vary) {
  const auto scaled = [scales_vary]<class From, class To>(From, To) -> Routine {
    return scales_vary ? convert_rows<RowReader<From>, To, VaryingScales>
                       : convert_rows<RowReader<From>, To, SameScales>;
  };
  const auto cast = []<class From, class To>(From, To) -> Routine {
    return convert_rows<RowReader<From>, To, SameScales>;
  };
  const auto plain = []<class From, class To>(From, To) -> Routine { return cast_rows<From, To>; };
  for (const Routine routine : {
         with_pair<ShortTypes::With<Bool>, TypeList<float>>(from, to, scaled),
             with_pair<TypeList<float, double>, ShortTypes>(from, to, scaled),
             with_pair<TypeList<double>, TypeList<double>>(from, to, scaled),
#if !HWY_ARCH_WASM  // There the size of the download counts for more.
             with_pair<Halves::With<uint8_t, int8_t, Float8E4M3FN>, Halves>(from, to, scaled),
             with_pair<Halves, Quantized>(from, to, scaled),
#endif
             with_pair<TypeList<int32_t>, TypeList<float>>(from, to, cast),
             with_pair<TypeList<float>, TypeList<int32_t>>(from, to, cast),
             with_pair<Integers::With<float>, TypeList<double>>(from, to, plain),
             with_pair<TypeList<double>, WideIntegers>(from, to, plain),
             with_pair<Integers, TypeList<int64_t>>(from, to, plain),
             with_pair<TypeList<int64_t>, Integers>(from, to, plain)
       }) {
    if (routine != nullptr) return routine;
  }
  return nullptr;
}

using PixelFloats = std::conditional_t<HWY_ARCH_WASM, TypeList<float>, Halves::With<float>>;

inline Routine from_pixels_routine(DType to) {
  return with_pair<TypeList<uint8_t>, PixelFloats>(uint8, to, []<class To>(uint8_t, To) -> Routine {
    return convert_rows<PixelReader, To, SameScales>;
  });
}

inline Routine to_pixels_routine(DType from, int64_t rows) {
  using Sources = std::conditional_t<HWY_ARCH_WASM, PixelFloats, PixelFloats::With<double>>;
  return with_pair<Sources, TypeList<uint8_t>>(
      from, uint8, [rows]<class From>(From, uint8_t) -> Routine {
        if (rows == 3) return convert_to_pixels<From, 3>;
        if (rows == 4) return convert_to_pixels<From, 4>;
        if constexpr (!HWY_ARCH_WASM && sizeof(From) <= 4) {
          if (rows == 2) return convert_to_pixels<From, 2>;
          if (rows == 6) return convert_to_pixels<From, 6>;
        }
        return nullptr;
      });
}

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
