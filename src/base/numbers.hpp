// The scalar definition of Convert: the types it handles, and how each becomes and leaves float32.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "restride/dtype.hpp"

namespace restride {

// The element types that C++ lacks.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class T>
inline constexpr DType kDTypeOf = dtype_of<T>();
template <>
inline constexpr DType kDTypeOf<Float16> = float16;
template <>
inline constexpr DType kDTypeOf<BFloat16> = bfloat16;

template <class First, class... Rest>
struct TypeList {
  static constexpr std::array kDTypes{kDTypeOf<First>, kDTypeOf<Rest>...};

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
using ResultTypes = TypeList<float, Float16, BFloat16, uint8_t, int8_t, uint16_t, int16_t>;
using SourceTypes = ResultTypes;

// "float32, float16, ... and int16", for a message or a help text.
std::string source_type_names();
std::string result_type_names();

// Exact. Neither function needs an aligned address.
float load_as_float(DType dtype, const std::byte* from);

// Rounds half to even. To an integer it also saturates, and NaN gives 0.
void store_float_as(DType dtype, float value, std::byte* to);

}  // namespace restride
