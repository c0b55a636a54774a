// The scalar definition of Convert: the types that it handles, and what it makes of one element.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "restride/dtype.hpp"

namespace restride {

// The element types that C++ lacks. Its own bool may hold only 0 and 1, but a tensor's is any byte.
struct Bool {
  uint8_t bits;
};
struct Float8E4M3FN {
  uint8_t bits;
};
struct Float8E5M2 {
  uint8_t bits;
};
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class T>
inline constexpr DType kDTypeOf = dtype_of<T>();
template <>
inline constexpr DType kDTypeOf<Bool> = bool8;
template <>
inline constexpr DType kDTypeOf<Float8E4M3FN> = float8_e4m3fn;
template <>
inline constexpr DType kDTypeOf<Float8E5M2> = float8_e5m2;
template <>
inline constexpr DType kDTypeOf<Float16> = float16;
template <>
inline constexpr DType kDTypeOf<BFloat16> = bfloat16;

template <class First, class... Rest>
struct TypeList {
  static constexpr std::array kDTypes{kDTypeOf<First>, kDTypeOf<Rest>...};

  template <class... More>
  using With = TypeList<First, Rest..., More...>;

  // The dtype's place in the list, or -1.
  static constexpr int index_of(DType dtype) {
    for (size_t i = 0; i < kDTypes.size(); ++i) {
      if (kDTypes[i] == dtype) return static_cast<int>(i);
    }
    return -1;
  }

  // Calls `use` with a value of the dtype's C++ type. The dtype must be in the list.
  template <class Use>
  static auto visit([[maybe_unused]] DType dtype, const Use& use) {
    if constexpr (sizeof...(Rest) > 0) {
      if (dtype != kDTypeOf<First>) return TypeList<Rest...>::visit(dtype, use);
    }
    return use(First{});
  }
};

// The one list of the types that Convert reads and writes. Every back end makes its code from it,
// so a back end that lacks one of them does not compile.
using ResultTypes = TypeList<float, Float16, BFloat16, uint8_t, int8_t, uint16_t, int16_t, double,
                             int32_t, int64_t, uint32_t, uint64_t, Float8E4M3FN, Float8E5M2>;
using SourceTypes = ResultTypes::With<Bool>;

// "float32, float16, ... and int64", for a message or a help text.
std::string source_type_names();
std::string result_type_names();

// The same numbers in the machine's byte order, for a dtype such as NumPy's ">u2".
std::optional<DType> in_native_order(DType dtype);

// Whether one of those types has values that float32 does not.
constexpr bool is_wide(DType dtype) { return dtype.size >= 4 && dtype != float32; }

// A bool counts as one.
constexpr bool is_integer(DType dtype) {
  using enum DType::Kind;
  return (dtype.kind == Bool || dtype.kind == Int || dtype.kind == UInt) && dtype.size <= 8;
}

// What is done to an element between its two types. Each operation rounds separately.
enum class Formula : uint8_t {
  Cast,
  Multiply,    // x * scale + bias
  Divide,      // x / scale + bias
  Quantize,    // round(x / scale) + bias
  Dequantize,  // (x - bias) * scale
};

// The type of the scale, the bias and the arithmetic.
constexpr DType arithmetic_type(DType from, DType to) {
  return is_wide(from) || is_wide(to) ? float64 : float32;
}

// Whether the result is that of `float32(x) * scale + bias`, or of `float32(x)` for a cast.
constexpr bool goes_through_float32(DType from, DType to, Formula formula) {
  if (formula != Formula::Cast) {
    return formula == Formula::Multiply && arithmetic_type(from, to) == float32;
  }
  // An integer that float32 has to round lies far outside any of these.
  const bool is_short = to.size <= 2 && to != bfloat16;
  return !is_wide(from) || to == float32 || (is_integer(from) && is_short);
}

// None of these needs an aligned address. A bool is 1 unless its byte is 0. Storing rounds once,
// half to even. To an integer or a float8 it also saturates, and NaN gives the integer 0.
double load_number(DType dtype, const std::byte* from);
void store_number(DType dtype, double value, std::byte* to);

// The scale and the bias are of the arithmetic type. A cast reads neither.
void convert_element(DType from, DType to, Formula formula, const std::byte* src,
                     const std::byte* scale, const std::byte* bias, std::byte* dst);

}  // namespace restride
