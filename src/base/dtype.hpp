// Dtypes that the core only moves, but knows by the name that their user has for them.
#pragma once

#include <cstdint>
#include <string_view>

#include "restride/dtype.hpp"

namespace restride {

// The dtype that to_string calls `name`, which must be fit to print. If that is no public dtype of
// this size, it is an opaque one that equals only those of the same name and size. Its kind then
// lies past the public ones, and means nothing to another process. Each name is kept for ever.
DType named_dtype(std::string_view name, int64_t size);

inline constexpr DType::Kind kLastPublicKind = DType::Kind::Float8E5M2;

// Whether it is DType::opaque or one of those.
constexpr bool is_opaque(DType dtype) {
  return dtype.kind == DType::Kind::Opaque || dtype.kind > kLastPublicKind;
}

}  // namespace restride
