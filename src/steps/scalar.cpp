#include "steps/scalar.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/check.hpp"
#include "base/numbers.hpp"

namespace restride {
namespace {

using Bytes = std::vector<std::byte>;
using Kind = DType::Kind;

// A complex number gets the value as its real part.
template <class Number>
void encode_real(Number value, DType dtype, std::byte* to) {
  const DType real = dtype.kind == Kind::Complex ? DType{Kind::Float, dtype.size / 2} : dtype;
  if (ResultTypes::index_of(real) < 0) {
    if (value != 0) fail("a value of {} other than 0 must be given as bytes", dtype);
    return;
  }
  const auto* from = reinterpret_cast<const std::byte*>(&value);
  convert_element(dtype_of<Number>(), real, Formula::Cast, from, nullptr, nullptr, to);
  const auto magnitude = std::abs(static_cast<double>(value));
  const bool overflows = real.size == 1
                             ? magnitude > (real == float8_e5m2 ? 57344 : 448)
                             : std::isfinite(magnitude) && std::isinf(load_number(real, to));
  if (overflows) fail("the value {} does not fit {}", value, dtype);
}

template <class Integer>
void encode(Integer value, DType dtype, std::byte* to) {
  if (!is_integer(dtype)) return encode_real(value, dtype, to);
  const int64_t unused_bits = 64 - 8 * dtype.size + (dtype.kind == Kind::Int ? 1 : 0);
  const uint64_t highest = dtype.kind == Kind::Bool ? 1 : UINT64_MAX >> unused_bits;
  const int64_t lowest = dtype.kind == Kind::Int ? -static_cast<int64_t>(highest) - 1 : 0;
  if (std::cmp_less(value, lowest) || std::cmp_greater(value, highest)) {
    fail("the value {} does not fit {}", value, dtype);
  }
  const int64_t skipped = std::endian::native == std::endian::big ? 8 - dtype.size : 0;
  std::memcpy(to, reinterpret_cast<const std::byte*>(&value) + skipped, dtype.size);
}

void encode(double value, DType dtype, std::byte* to) {
  if (!is_integer(dtype)) return encode_real(value, dtype, to);
  if (value != std::trunc(value) || value < -0x1p63 || value >= 0x1p64) {
    fail("the value {} does not fit {}", value, dtype);
  }
  if (value < 0) return encode(static_cast<int64_t>(value), dtype, to);
  encode(static_cast<uint64_t>(value), dtype, to);
}

void encode(const Bytes& value, DType dtype, std::byte* to) {
  if (std::ssize(value) != dtype.size) {
    fail("the value has {} bytes, but {} has {}", value.size(), dtype, dtype.size);
  }
  std::copy(value.begin(), value.end(), to);
}

[[noreturn]] void encode(const std::vector<double>& /*colour*/, DType /*dtype*/,
                         std::byte* /*to*/) {
  fail("the value must be one number, not a list");
}

}  // namespace

bool is_zero(const Scalar& value) {
  const auto has_only_zeros = [](const auto& given) {
    if constexpr (std::is_arithmetic_v<std::remove_cvref_t<decltype(given)>>) {
      return given == 0;
    } else {
      return std::all_of(given.begin(), given.end(), [](auto x) { return x == decltype(x){}; });
    }
  };
  return std::visit(has_only_zeros, value);
}

Scalar copy_of(const Scalar& value) {
  return std::visit([](const auto& given) { return Scalar(given); }, value);
}

Scalar without_bytes(const Scalar& value) {
  return std::holds_alternative<Bytes>(value) ? Bytes() : copy_of(value);
}

Bytes encode_scalar(const Scalar& value, DType dtype) {
  const bool is_number = !std::holds_alternative<Bytes>(value);
  const DType native = is_number ? in_native_order(dtype).value_or(dtype) : dtype;
  Bytes bytes(dtype.size);
  std::visit([&](const auto& given) { encode(given, native, bytes.data()); }, value);
  if (native != dtype) std::reverse(bytes.begin(), bytes.end());
  return bytes;
}

}  // namespace restride
