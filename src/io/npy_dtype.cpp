#include <algorithm>
#include <array>
#include <bit>
#include <cctype>

#include "base/check.hpp"
#include "base/dtype.hpp"
#include "io/bytes.hpp"
#include "io/npy.hpp"

namespace restride::io {
namespace {

constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';

struct NumpyType {
  std::string_view code;
  DType dtype;
};

// ml_dtypes saves bfloat16 as "<V2". Two plain bytes have no byte order, and are "|V2".
constexpr std::array<NumpyType, 15> kNumpyTypes = {{
    {"b1", bool8},
    {"i1", int8},
    {"i2", int16},
    {"i4", int32},
    {"i8", int64},
    {"u1", uint8},
    {"u2", uint16},
    {"u4", uint32},
    {"u8", uint64},
    {"f2", float16},
    {"f4", float32},
    {"f8", float64},
    {"c8", complex64},
    {"c16", complex128},
    {"V2", bfloat16},
}};

// "M8[ns]" without its "[ns]".
std::string_view without_time_unit(std::string_view code) {
  if (!(code.starts_with("M8[") || code.starts_with("m8[")) || !code.ends_with(']')) return code;
  const std::string_view unit = code.substr(3, code.size() - 4);
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0; };
  return unit.size() < 32 && std::all_of(unit.begin(), unit.end(), is_plain) ? code.substr(0, 2)
                                                                             : code;
}

// 0 if the code is not that of a simple dtype.
int64_t element_size(std::string_view code) {
  constexpr std::string_view kKinds = "biufcSaUVMm";
  if (code.empty() || code.size() > 11 || kKinds.find(code[0]) == std::string_view::npos) return 0;
  const int64_t count = std::max<int64_t>(parse_integer(code.substr(1)).value_or(0), 0);
  return code[0] == 'U' ? 4 * count : count;
}

}  // namespace

DType npy_dtype(std::string_view descriptor) {
  const bool has_order = descriptor.find_first_of("<>|=") == 0;
  const char order = has_order ? descriptor[0] : '=';
  const std::string_view code = without_time_unit(descriptor.substr(has_order ? 1 : 0));
  if (code.starts_with('O')) fail("the array holds pickled Python objects, which have no layout");
  const int64_t size = element_size(code);
  if (size == 0) fail("the dtype {} is not a simple one of a fixed size", quote(descriptor));

  const bool is_native = order == kNativeOrder || (order != '<' && order != '>' && code != "V2");
  for (const NumpyType& type : kNumpyTypes) {
    if (type.code == code && (is_native || size == 1)) return type.dtype;
  }
  return named_dtype(descriptor, size);
}

std::string npy_descriptor(DType dtype) {
  for (const NumpyType& type : kNumpyTypes) {
    if (type.dtype == dtype) return text("{}{}", dtype.size == 1 ? '|' : kNativeOrder, type.code);
  }
  return text("|V{}", dtype.size);  // NumPy has no name for a float8.
}

}  // namespace restride::io
