#include "restride/dtype.hpp"

#include <charconv>

#include "base/check.hpp"

namespace restride {
namespace {

struct NamedDType {
  std::string_view name;
  DType dtype;
};

constexpr NamedDType kNames[] = {
    {"bool", bool8},      {"int8", int8},           {"int16", int16},
    {"int32", int32},     {"int64", int64},         {"uint8", uint8},
    {"uint16", uint16},   {"uint32", uint32},       {"uint64", uint64},
    {"float16", float16}, {"bfloat16", bfloat16},   {"float32", float32},
    {"float64", float64}, {"complex64", complex64}, {"complex128", complex128},
};

constexpr std::string_view kOpaquePrefix = "bytes";

}  // namespace

std::string to_string(DType dtype) {
  for (const NamedDType& known : kNames) {
    if (known.dtype == dtype) return std::string(known.name);
  }
  return text("{}{}", kOpaquePrefix, dtype.size);
}

DType parse_dtype(std::string_view name) {
  for (const NamedDType& known : kNames) {
    if (known.name == name) return known.dtype;
  }
  if (name.starts_with(kOpaquePrefix)) {
    const char* end = name.data() + name.size();
    int64_t size = 0;
    const auto parsed = std::from_chars(name.data() + kOpaquePrefix.size(), end, size);
    if (parsed.ptr == end && size > 0) return DType::opaque(size);
  }
  std::string choices;
  for (const NamedDType& known : kNames) choices += text("{}, ", known.name);
  fail("{} is not a dtype: use {}or bytesN for any N bytes", quote(name), choices);
}

}  // namespace restride
