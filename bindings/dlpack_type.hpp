// DLPack's element types, for the bindings that speak it.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "base/check.hpp"
#include "restride/dtype.hpp"

namespace restride::bindings {

// DLDataType's fields. The codes are spelled out because older DLPack headers lack some.
struct DlpackType {
  uint8_t code = 0;
  uint8_t bits = 0;
  uint16_t lanes = 1;

  friend bool operator==(const DlpackType&, const DlpackType&) = default;
};

inline constexpr std::array<std::pair<uint8_t, DType::Kind>, 6> kDlpackKinds{{
    {0, DType::Kind::Int},
    {1, DType::Kind::UInt},
    {2, DType::Kind::Float},
    {4, DType::Kind::BFloat},
    {5, DType::Kind::Complex},
    {6, DType::Kind::Bool},
}};

inline DType from_dlpack(DlpackType type) {
  if (type.bits == 0 || type.bits % 8 != 0) {
    fail("elements of {} bits are not a whole number of bytes", int{type.bits});
  }
  if (type.lanes == 0) fail("a DLPack dtype has 1 lane or more, not 0");
  const int bits = type.bits * type.lanes;
  for (const auto& [code, kind] : kDlpackKinds) {
    if (code == type.code && type.lanes == 1) return {kind, bits / 8};
  }
  return DType::opaque(bits / 8);
}

// The type of an op's result. One that has not changed keeps the input's code, which may say more
// than an opaque DType can.
inline DlpackType result_type(DType result, DlpackType input) {
  if (result == from_dlpack(input)) return input;
  for (const auto& [code, kind] : kDlpackKinds) {
    if (kind == result.kind) return {code, static_cast<uint8_t>(result.size * 8), 1};
  }
  fail("DLPack has no name for {}", result);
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
