// The scalar definition of Convert: the types it handles, and how each becomes and leaves float32.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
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
                             int32_t, int64_t>;
using SourceTypes = ResultTypes::With<Bool, Float8E4M3FN, Float8E5M2>;

// Whether one of those types has values that float32 does not.
constexpr bool is_wider_than_float32(DType dtype) { return dtype.size >= 4 && dtype != float32; }

// "float32, float16, ... and int64", for a message or a help text.
std::string source_type_names();
std::string result_type_names();

// Rounds half to even, once, if the type is wider than float32. A bool is 1 unless its byte is 0.
// Neither function needs an aligned address.
float load_as_float(DType dtype, const std::byte* from);

// Rounds half to even. To an integer it also saturates, and NaN gives 0.
void store_float_as(DType dtype, float value, std::byte* to);

}  // namespace restride
