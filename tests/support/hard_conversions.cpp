#include "support/hard_conversions.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "support/scalar_convert.hpp"

namespace restride::test {
namespace {

template <class T>
Bytes bytes_of(const std::vector<T>& elements) {
  const auto bytes = std::as_bytes(std::span(elements));
  return {bytes.begin(), bytes.end()};
}

template <class T>
Bytes every_bit_pattern() {
  std::vector<T> all(std::numeric_limits<T>::max() + 1);
  std::iota(all.begin(), all.end(), 0);
  return bytes_of(all);
}

// The values that lie halfway between two of a narrower type, and the floats beside them.
Bytes hard_floats() {
  std::vector<float> floats{0, -0.0F, INFINITY, -INFINITY, NAN, -NAN, 0x1p31F, -0x1p31F, 0x1p32F};
  floats.push_back(std::numeric_limits<float>::signaling_NaN());
  floats.push_back(std::nextafter(std::numeric_limits<float>::max(), 0.0F));
  floats.push_back(std::bit_cast<float>(0x7f800001));  // Infinity, if its low half is cut off.
  floats.push_back(std::bit_cast<float>(0x7fffffff));  // Rounding up would carry into the sign.
  const auto add_around = [&](double tie) {
    const auto value = static_cast<float>(tie);
    floats.insert(floats.end(),
                  {std::nextafter(value, -INFINITY), value, std::nextafter(value, INFINITY)});
  };
  // Each power of two, where integers saturate, and the ties of the float8s.
  for (int exponent = -18; exponent < 66; ++exponent) {
    for (const double multiple :
         {1.0, -1.0, 1.5, -1.5, 1.25, -1.75, 1.125, -1.375, 1.0625, 1.8125}) {
      add_around(std::ldexp(multiple, exponent));
    }
  }
  const auto value_of = [](DType dtype, int bits) -> double {
    const auto narrow = static_cast<uint16_t>(bits);
    return oracle::widen(reinterpret_cast<const std::byte*>(&narrow), dtype);
  };
  for (int bits = 0; bits < 0x10000; ++bits) {
    // Every exponent, with the first and last few fractions of each.
    if ((bits + 4) % 64 >= 8) continue;
    add_around(bits - 0.5);
    add_around(-bits - 0.5);
    for (const DType dtype : {float16, bfloat16}) {
      const double step = value_of(dtype, bits | 1) - value_of(dtype, bits & ~1);
      add_around(value_of(dtype, bits) + step / 2);
    }
  }
  return bytes_of(floats);
}

// At each length, the integers that lie halfway between two floats or bfloat16s, and those beside
// them. Rounding twice, as through a double, goes wrong for the neighbours.
template <class T>
Bytes hard_integers() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> integers{0, Limits::min(), Limits::max()};
  for (int top = 0; top < Limits::digits; ++top) {
    const T power = T{1} << top;
    for (const int digits : {8, 24}) {
      const T half_unit = power >> digits;
      const T ties[] = {power, power + half_unit, power + 3 * half_unit, power - half_unit / 2};
      for (const T tie : ties) {
        for (const T number :
             {tie - 1, tie, tie + 1, tie + half_unit / 2, tie + (half_unit >> 9)}) {
          integers.insert(integers.end(), {number, 0 - number});
        }
      }
    }
  }
  return bytes_of(integers);
}

// The same for doubles, from below the least float to above the greatest.
Bytes hard_doubles() {
  using Limits = std::numeric_limits<double>;
  std::vector<double> doubles{
      0, -0.0, INFINITY, -INFINITY, NAN, Limits::max(), Limits::denorm_min()};
  for (int exponent = -152; exponent <= 128; ++exponent) {
    for (const double multiple : {1.0, 1.5, 1.25, 1 + 0x1p-4, 1 + 0x1p-8, 1 + 0x1p-11, 1 + 0x1p-24,
                                  1 + 0x3p-24, 2 - 0x1p-24}) {
      const double tie = std::ldexp(multiple, exponent);
      for (const double value : {std::nextafter(tie, 0.0), tie, std::nextafter(tie, 2 * tie)}) {
        doubles.insert(doubles.end(), {value, -value});
      }
    }
  }
  return bytes_of(doubles);
}

Bytes hard_inputs(DType dtype) {
  if (dtype == int32) return hard_integers<int32_t>();
  if (dtype == uint32) return hard_integers<uint32_t>();
  if (dtype == int64) return hard_integers<int64_t>();
  if (dtype == uint64) return hard_integers<uint64_t>();
  if (dtype == float64) return hard_doubles();
  if (dtype == float32) return hard_floats();
  return dtype.size == 1 ? every_bit_pattern<uint8_t>() : every_bit_pattern<uint16_t>();
}

Case hard_case(DType from) {
  const Bytes inputs = hard_inputs(from);
  Case c = copy_case(from, {std::ssize(inputs) / from.size});
  c.contents = inputs;
  return c;
}

}  // namespace

std::string check_every_pair_of_types(Checker& checker) {
  for (const DType from : oracle::kSources) {
    Case c = hard_case(from);
    for (const DType to : oracle::kResults) {
      for (const Convert& convert : {Convert{to}, Convert{to, {0.3F}, {-1.7F}}}) {
        c.convert = convert;
        if (std::string failure = checker.check(c); !failure.empty()) return failure;
      }
    }
  }
  return {};
}

std::string check_pixels_of_bytes(Checker& checker) {
  for (const DType wide : {float32, float16, bfloat16}) {
    for (const int64_t rows : {2, 3, 4, 6, 8}) {
      Case joined =
          permute_case(wide, {rows, std::ssize(hard_inputs(wide)) / wide.size / rows}, {1, 0});
      joined.contents = hard_inputs(wide);
      joined.contents.resize(joined.input.buffer_size);
      joined.convert = rows % 3 == 0 ? Convert{uint8} : Convert{uint8, {0.3F}, {-1.7F}};
      Case split = permute_case(uint8, {1000, rows}, {1, 0});
      split.convert = rows % 3 == 0 ? Convert{wide, {0.3F}, {-1.7F}} : Convert{wide};
      if (std::string failure = checker.check(joined) + checker.check(split); !failure.empty())
        return failure;
    }
  }
  return {};
}

std::string check_extreme_scales(Checker& checker) {
  Case c = hard_case(int8);
  for (const float scale : {0.0F, -0.0F, 0.5F, 1e38F, 1e-42F, INFINITY, NAN}) {
    for (const DType to : oracle::kResults) {
      c.convert = {to, {scale}};
      if (std::string failure = checker.check(c); !failure.empty()) return failure;
    }
  }
  return {};
}

}  // namespace restride::test
