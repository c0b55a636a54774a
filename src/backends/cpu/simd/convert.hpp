// Widens, scales and narrows elements in registers.
//
// There is a routine from most types to float32, one from float32 and float64 to those types, and
// one for each pair of the few that images and models have. The wide integers have plain loops to
// and from int64 and float64. Any other pair takes several of these.
//
// A job has rows of `count` elements, in its two loops.
#pragma once

#include "backends/cpu/simd/formats.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {

// The vectors in which elements of this type are scaled.
template <class From>
using Arithmetic = std::conditional_t<std::is_same_v<From, double>, Doubles, Floats>;

// One scale and one bias, for a whole row.
template <class D>
struct SameScales {
  HWY_INLINE SameScales() : scales(hn::Zero(D())), biases(hn::Zero(D())) {}
  HWY_INLINE SameScales(const Job& job, const Context& context, int64_t index) {
    hn::TFromD<D> numbers[] = {1, 0};
    for (int which = 0; which < 2 && job.formula != Formula::Cast; ++which) {
      std::memcpy(
          &numbers[which],
          context.operands[which] + index * job.is_indexed[which] * int64_t{sizeof numbers[0]},
          sizeof numbers[0]);
    }
    scales = hn::Set(D(), numbers[0]);
    biases = hn::Set(D(), numbers[1]);
  }
  HWY_INLINE hn::Vec<D> scale(int64_t /*at*/) const { return scales; }
  HWY_INLINE hn::Vec<D> bias(int64_t /*at*/) const { return biases; }
  HWY_INLINE SameScales from(int64_t /*at*/) const { return *this; }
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
  HWY_INLINE VaryingScales from(int64_t at) const {
    VaryingScales later = *this;
    later.place = at < period ? at : at % period;
    return later;
  }
  HWY_INLINE void advance(int64_t count) {
    place += count - (place + count >= period ? period : 0);
  }

  const std::byte* scales;
  const std::byte* biases;
  int64_t period;
  int64_t place = 0;
};

template <class Vec, class Scales>
HWY_INLINE Vec multiply(Vec v, const Scales& scales, int64_t at) {
  return hn::Add(hn::Mul(v, scales.scale(at)), scales.bias(at));
}

// Every piece of a job branches alike, which costs less than a routine for each formula would.
template <class D, class Scales>
HWY_INLINE void evaluate(Formula formula, const Scales& scales, int64_t at, Piece<D>& piece) {
  if (formula == Formula::Cast) return;
  if (HWY_LIKELY(formula == Formula::Multiply)) {
    RESTRIDE_UNROLL
    for (auto& v : piece) v = multiply(v, scales, at), at += kCount<D>;
  } else if (formula == Formula::Dequantize) {
    RESTRIDE_UNROLL
    for (auto& v : piece)
      v = hn::Mul(hn::Sub(v, scales.bias(at)), scales.scale(at)), at += kCount<D>;
  } else {
    RESTRIDE_UNROLL
    for (auto& v : piece) {
      v = hn::Div(v, scales.scale(at));
      v = hn::Add(formula == Formula::Quantize ? hn::Round(v) : v, scales.bias(at));
      at += kCount<D>;
    }
  }
}

template <class From>
HWY_INLINE void read_scaled(const std::byte* from, Formula formula, const auto& scales, int64_t at,
                            Piece<Arithmetic<From>>& piece) {
  RESTRIDE_UNROLL
  for (auto& v : piece) {
    if constexpr (std::is_same_v<From, double>) {
      v = load(Doubles(), from);
    } else {
      v = read_floats<From>(from);
    }
    from += kCount<Arithmetic<From>> * sizeof(From);
  }
  evaluate<Arithmetic<From>>(formula, scales, at, piece);
}

template <class From, class To>
HWY_INLINE void convert_piece(const std::byte* from, std::byte* to, Formula formula,
                              const auto& scales, int64_t at) {
  Piece<Arithmetic<From>> piece;
  read_scaled<From>(from + at * sizeof(From), formula, scales, at, piece);
  to += at * sizeof(To);
  if constexpr (std::is_same_v<To, double>) {
    RESTRIDE_UNROLL
    for (int i = 0; i < 2 * kParts; ++i) store(Doubles(), piece[i], to + i * kBytes<Doubles>);
  } else if constexpr (std::is_same_v<From, double>) {
    Piece<Floats> floats;
    RESTRIDE_UNROLL
    for (int i = 0; i < kParts; ++i) floats[i] = narrow_doubles<To>(piece[2 * i], piece[2 * i + 1]);
    write_piece<To>(floats, to);
  } else {
    write_piece<To>(piece, to);
  }
}

// Steps that follow each other. A prefetch that is not ahead costs less than a branch.
template <class From, class To, class Scales>
HWY_INLINE void convert_steps(const std::byte* from, std::byte* to, int64_t steps, Formula formula,
                              Scales scales, int64_t src_ahead, int64_t dst_ahead) {
  constexpr int64_t kRead = kConvertStep * sizeof(From);
  constexpr int64_t kWritten = kConvertStep * sizeof(To);
  for (; steps > 0; --steps, from = as_base(from + kRead), to = as_base(to + kWritten)) {
    RESTRIDE_UNROLL
    for (int64_t at = 0; at < kRead; at += kLineBytes) prefetch(from, src_ahead + at);
    RESTRIDE_UNROLL
    for (int64_t at = 0; at < kWritten; at += kLineBytes) prefetch(to, dst_ahead + at);
    RESTRIDE_UNROLL
    for (int64_t at = 0; at < kConvertStep; at += kPiece)
      convert_piece<From, To>(from, to, formula, scales, at);
    scales.advance(kConvertStep);
  }
}

// The last step of a row overlaps the one before.
template <class From, class To, template <class> class Scales>
void convert_rows(const Job& job, const std::byte* src, std::byte* dst, const Context& context) {
  const Formula formula = job.formula;
  const int64_t count = job.count;
  // With no tile to prefetch, it prefetches along the row. That gains even in the last cache.
  const int64_t src_ahead = context.src_ahead != 0 ? context.src_ahead : 32 * kLineBytes;
  const int64_t dst_ahead = context.dst_ahead;
  for (Position at(job); at.is_within(); at.advance()) {
    const Scales<Arithmetic<From>> scales(job, context, at.scale);
    for (int64_t x = 0;; x = count - kConvertStep) {
      const int64_t steps = (count - x) / kConvertStep;
      convert_steps<From, To>(src + at.src + x * sizeof(From), dst + at.dst + x * sizeof(To), steps,
                              formula, scales.from(x), src_ahead, dst_ahead);
      if (x + steps * kConvertStep == count) break;
    }
  }
}

// Few instruction sets convert integers of 64 bits, so the compiler does what it can. Unless the
// job's `bytes` is 0, a float64 goes on to a shorter float, and is rounded to odd.
template <class From, class To>
void cast_rows(const Job& job, const std::byte* src, std::byte* dst, const Context& /*context*/) {
  const int64_t count = job.count;
  const bool goes_on = job.bytes != 0;
  for (Position at(job); at.is_within(); at.advance()) {
    const std::byte* from = src + at.src;
    std::byte* to = dst + at.dst;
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
    return scales_vary ? convert_rows<From, To, VaryingScales> : convert_rows<From, To, SameScales>;
  };
  const auto cast = []<class From, class To>(From, To) -> Routine {
    return convert_rows<From, To, SameScales>;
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

}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
