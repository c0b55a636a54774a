#include "steps/scalar.hpp"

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

// Rounding to odd first keeps a later rounding to 16 bits from going wrong on a false tie.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (!std::isfinite(nearest) || nearest == value || (std::bit_cast<uint32_t>(nearest) & 1) != 0) {
    return nearest;
  }
  return std::nextafter(nearest, value > nearest ? HUGE_VALF : -HUGE_VALF);
}

void store_real(double value, DType dtype, std::byte* to) {
  if (dtype == float64 || dtype == complex128) {
    std::memcpy(to, &value, sizeof value);
  } else if (dtype == float32 || dtype == complex64) {
    store_float_as(float32, static_cast<float>(value), to);
  } else if (dtype == float16 || dtype == bfloat16) {
    store_float_as(dtype, round_to_odd(value), to);
  } else if (value != 0) {
    fail("a value of {} other than 0 must be given as bytes", dtype);
  }
}

bool is_integer(DType dtype) {
  return (dtype.kind == Kind::Bool || dtype.kind == Kind::Int || dtype.kind == Kind::UInt) &&
         dtype.size <= 8;
}

template <class Integer>
void store_number(Integer value, DType dtype, std::byte* to) {
  if (!is_integer(dtype)) return store_real(static_cast<double>(value), dtype, to);
  const int64_t unused_bits = 64 - 8 * dtype.size + (dtype.kind == Kind::Int ? 1 : 0);
  const uint64_t highest = dtype.kind == Kind::Bool ? 1 : UINT64_MAX >> unused_bits;
  const int64_t lowest = dtype.kind == Kind::Int ? -static_cast<int64_t>(highest) - 1 : 0;
  if (std::cmp_less(value, lowest) || std::cmp_greater(value, highest)) {
    fail("the value {} does not fit {}", value, dtype);
  }
  const int64_t skipped = std::endian::native == std::endian::big ? 8 - dtype.size : 0;
  std::memcpy(to, reinterpret_cast<const std::byte*>(&value) + skipped, dtype.size);
}

void store_double(double value, DType dtype, std::byte* to) {
  if (!is_integer(dtype)) return store_real(value, dtype, to);
  if (value != std::trunc(value) || value < -0x1p63 || value >= 0x1p64) {
    fail("the value {} does not fit {}", value, dtype);
  }
  if (value < 0) return store_number(static_cast<int64_t>(value), dtype, to);
  store_number(static_cast<uint64_t>(value), dtype, to);
}

}  // namespace

Bytes encode_scalar(const Scalar& value, DType dtype) {
  if (const auto* given = std::get_if<Bytes>(&value)) {
    if (std::ssize(*given) == dtype.size) return *given;
    fail("the value has {} bytes, but {} has {}", given->size(), dtype, dtype.size);
  }
  Bytes bytes(dtype.size);
  if (const auto* number = std::get_if<int64_t>(&value)) store_number(*number, dtype, bytes.data());
  if (const auto* number = std::get_if<uint64_t>(&value))
    store_number(*number, dtype, bytes.data());
  if (const auto* number = std::get_if<double>(&value)) store_double(*number, dtype, bytes.data());
  return bytes;
}

}  // namespace restride
