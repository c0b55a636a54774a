// DLPack's element types, for the bindings that speak it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "base/check.hpp"
#include "base/dtype.hpp"

namespace restride::bindings {

// DLDataType's fields. The codes are spelled out because older DLPack headers lack some.
struct DlpackType {
  uint8_t code = 0;
  uint8_t bits = 0;
  uint16_t lanes = 1;

  friend bool operator==(const DlpackType&, const DlpackType&) = default;
};

inline constexpr std::pair<DlpackType, DType> kDlpackTypes[] = {
    {{2, 32}, float32},     {{2, 16}, float16},   {{4, 16}, bfloat16},    {{2, 64}, float64},
    {{1, 8}, uint8},        {{1, 16}, uint16},    {{1, 32}, uint32},      {{1, 64}, uint64},
    {{0, 8}, int8},         {{0, 16}, int16},     {{0, 32}, int32},       {{0, 64}, int64},
    {{6, 8}, bool8},        {{5, 64}, complex64}, {{5, 128}, complex128}, {{10, 8}, float8_e4m3fn},
    {{12, 8}, float8_e5m2},
};

// Such as "complex32", "float8_e5m2" or "float32x4". No two types have the same name.
inline std::string name_of(DlpackType type) {
  constexpr std::array kFamilies{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  constexpr std::array kFloat8{"e3m4",     "e4m3", "e4m3b11fnuz", "e4m3fn",
                               "e4m3fnuz", "e5m2", "e5m2fnuz",    "e8m0fnu"};
  const size_t code = type.code;
  const int bits = type.bits;
  const std::string lanes = type.lanes == 1 ? "" : text("x{}", type.lanes);
  if (code < kFamilies.size()) return text("{}{}{}", kFamilies[code], bits, lanes);
  const size_t format = code - kFamilies.size();
  if (bits == 8 && format < kFloat8.size()) return text("float8_{}{}", kFloat8[format], lanes);
  return text("(DLPack code {}, {} bits){}", code, bits, lanes);
}

inline DType from_dlpack(DlpackType type) {
  for (const auto& [known, dtype] : kDlpackTypes) {
    if (known == type) return dtype;
  }
  if (type.bits == 0 || type.bits % 8 != 0) {
    fail("elements of {} bits are not a whole number of bytes", int{type.bits});
  }
  if (type.lanes == 0) fail("a DLPack dtype has 1 lane or more, not 0");
  return named_dtype(name_of(type), int64_t{type.bits} / 8 * type.lanes);
}

// The type of an op's result. No op makes an opaque dtype, so such a one is the input's.
inline DlpackType result_type(DType result, DlpackType input) {
  for (const auto& [known, dtype] : kDlpackTypes) {
    if (dtype == result) return known;
  }
  return input;
}

// DLPack counts strides in elements.
inline Dims byte_strides(Dims strides, DType dtype) {
  for (int64_t& stride : strides) {
    if (stride > INT64_MAX / dtype.size || stride < -(INT64_MAX / dtype.size)) {
      fail("a stride of {} elements does not fit 64 bits", stride);
    }
    stride *= dtype.size;
  }
  return strides;
}

}  // namespace restride::bindings
