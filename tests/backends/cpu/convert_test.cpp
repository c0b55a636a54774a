// Convert, bit for bit against the oracle's scalar definition.
#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include "small_machine.hpp"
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

Bytes hard_inputs(DType dtype) {
  if (dtype == float32) return hard_floats();
  return dtype.size == 1 ? every_bit_pattern<uint8_t>() : every_bit_pattern<uint16_t>();
}

Case camera_frame(const oracle::Pattern& pattern, DType target) {
  Case c = rearrange_case(uint8, pattern);
  c.input = strided(c.input.shape, {c.input.shape[1] * 3 + 13, 3, -1}, 1);
  c.convert = {target, {0.0171F, 0.0175F, 0.0174F}, {-2.118F, -2.036F, -1.804F}, -1};
  return c;
}

Case upscaled_frame(int64_t factor, int64_t pixel_bytes, Order order) {
  Case c = depth_to_space_case(float16, {3 * factor * factor, 21, 150}, {factor, factor},
                               Layout::CHW, order);
  const Dims& shape = c.definition.shape;
  c.output = strided(shape, {1, shape[2] * pixel_bytes, pixel_bytes}, 1);
  c.convert = {uint8, {0.9F}};
  return c;
}

void check_headline_jobs() {
  Checker checker;
  for (const DType target : {float32, float16}) {
    const oracle::Pattern planes{{37, 211, 3}, {{0}, {1}, {2}}, {{2}, {0}, {1}}};
    EXPECT_EQ(checker.check(camera_frame(planes, target)), "");
    for (const int64_t side : {14, 16}) {
      oracle::Pattern patches{{3, side, 7, side, 3}, {{0, 1}, {2, 3}, {4}}, {{0, 2}, {1, 3, 4}}};
      EXPECT_EQ(checker.check(camera_frame(patches, target)), "");
      patches.right[1] = {4, 1, 3};
      EXPECT_EQ(checker.check(camera_frame(patches, target)), "");
    }
  }
  for (const int64_t factor : {2, 3, 4}) {
    EXPECT_EQ(checker.check(upscaled_frame(factor, 3, Order::CRD)), "");
    EXPECT_EQ(checker.check(upscaled_frame(factor, 3, Order::DCR)), "");
    EXPECT_EQ(checker.check(upscaled_frame(factor, 4, Order::CRD)), "");
  }
}

}  // namespace

TEST(ConvertKernels, AreExactForEveryPairOfTypes) {
  Checker checker;
  for (const DType from : oracle::kConvertible) {
    const Bytes inputs = hard_inputs(from);
    Case c = copy_case(from, {std::ssize(inputs) / from.size});
    c.contents = inputs;
    for (const DType to : oracle::kConvertible) {
      c.convert = {to};
      EXPECT_EQ(checker.check(c), "");
      c.convert = {to, {0.3F}, {-1.7F}};
      EXPECT_EQ(checker.check(c), "");
    }
  }
}

TEST(ConvertKernels, TakeScalesThatOverflowOrAreNotNumbers) {
  Checker checker;
  for (const float scale : {0.0F, -0.0F, 0.5F, 1e38F, 1e-42F, INFINITY, NAN}) {
    for (const DType to : oracle::kConvertible) {
      Case c = copy_case(int8, {256});
      c.contents = hard_inputs(int8);
      c.convert = {to, {scale}};
      EXPECT_EQ(checker.check(c), "");
    }
  }
}

TEST(ConvertKernels, ScaleAnyAxisOfAnyMove) {
  Checker checker;
  check_on_each_machine(checker, any_conversion, 400);
}

TEST(ConvertKernels, ScaleLongAxesAcrossTiles) {
  const auto generate = [](Random& random) {
    const Case plain = kernel_case(random, random_convertible_dtype(random), 300 << 10);
    return scattered(random, converted(random, plain, random_convertible_dtype(random)));
  };
  Checker checker(host(), Kernels::Chosen);
  check_on_each_machine(checker, generate, 10);
}

TEST(ConvertKernels, TurnCameraFramesToPlanesAndPlanesToPixels) {
  check_headline_jobs();
  const SmallMachine small(3, true);
  check_headline_jobs();
}

}  // namespace restride::test
