// Known answers for Convert. They also hold the oracle's scalar definition to account.
#include <cmath>

#include "base/dtype.hpp"
#include "support/helpers.hpp"
#include "support/scalar_convert.hpp"

namespace restride::test {
namespace {

using Floats = std::vector<float>;

template <class Bits>
void expect_narrowing(DType dtype, const Floats& numbers, const std::vector<Bits>& expected) {
  const Tensor x = tensor_of({std::ssize(numbers)}, numbers);
  EXPECT_EQ(values<Bits>(copy(x, {.convert = Convert{dtype}})), expected);
  std::vector<Bits> by_oracle(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    oracle::narrow(numbers[i], dtype, reinterpret_cast<std::byte*>(&by_oracle[i]));
  }
  EXPECT_EQ(by_oracle, expected);
}

Floats converted_floats(const Tensor& x, const Convert& convert) {
  return values<float>(copy(x, {.convert = convert}));
}

// The oracle must agree.
template <class To, class From>
To converted(From number, const Convert& convert) {
  const To result = values<To>(copy(Tensor::borrow(&number, {1}), {.convert = convert}))[0];
  To by_oracle{};
  oracle::convert(convert, {0}, dtype_of<From>(), reinterpret_cast<const std::byte*>(&number),
                  reinterpret_cast<std::byte*>(&by_oracle));
  EXPECT_EQ(result, by_oracle);
  return result;
}

// The elements are given as any type of the dtype's size. Zeros must have the right sign.
template <class Bits>
void expect_floats(DType dtype, const std::vector<Bits>& elements, const Floats& expected) {
  const Tensor x =
      Tensor::borrow(const_cast<Bits*>(elements.data()), TensorSpec(dtype, {std::ssize(elements)}));
  const Floats actual = converted_floats(x, {float32});
  const auto same = [](float a, float b) {
    return std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b);
  };
  for (size_t i = 0; i < elements.size(); ++i) {
    float by_oracle = 0;
    oracle::convert({float32}, {}, dtype, reinterpret_cast<const std::byte*>(&elements[i]),
                    reinterpret_cast<std::byte*>(&by_oracle));
    EXPECT_PRED2(same, actual[i], expected.at(i)) << to_string(dtype) << " number " << i;
    EXPECT_PRED2(same, by_oracle, expected.at(i)) << to_string(dtype) << " number " << i;
  }
}

}  // namespace

TEST(Convert, RoundsHalfToEvenAndSaturates) {
  expect_narrowing<uint8_t>(uint8, {0.5, 1.5, 2.5, 254.5, 255.5, -0.6F, 1e30F, -INFINITY, NAN},
                            {0, 2, 2, 254, 255, 0, 255, 0, 0});
  expect_narrowing<int16_t>(int16, {-0.5, -1.5, 32767.5, -32768.5, INFINITY, 3e9F, -NAN},
                            {0, -2, 32767, -32768, 32767, 32767, 0});
  expect_narrowing<uint16_t>(
      float16, {2049, 2051, 65519, 65520, 0x1p-25, 0x3p-25, 0x1.ffcp-15, -0.0, -INFINITY},
      {0x6800, 0x6802, 0x7bff, 0x7c00, 0, 2, 0x400, 0x8000, 0xfc00});
  expect_narrowing<uint16_t>(bfloat16, {257, 259, 0x1.fffffep127, 0x1p-134, 0x3p-134},
                             {0x4380, 0x4382, 0x7f80, 0, 2});
}

TEST(Convert, SaturatesAtTheLimitsOfInt32AndInt64) {
  expect_narrowing<int32_t>(
      int32, {2.5, -3.5, 0x1.fffffep30, 0x1p31, -0x1p31, -0x1.000002p31, INFINITY, NAN},
      {2, -4, 2147483520, INT32_MAX, INT32_MIN, INT32_MIN, INT32_MAX, 0});
  expect_narrowing<int64_t>(
      int64, {-0.5, -1.5, 0x1p31, -0x1p31, 0x3p31, 0x1.fffffep62, 0x1p63, -0x1p63, -INFINITY, NAN},
      {0, -2, 2147483648, -2147483648, 6442450944, 9223371487098961920, INT64_MAX, INT64_MIN,
       INT64_MIN, 0});
  expect_narrowing<double>(float64, {0.1F, 0x1p-149, -INFINITY},
                           {0x1.99999ap-4, 0x1p-149, -HUGE_VAL});
}

TEST(Convert, RoundsWideSourcesToFloat32Once) {
  expect_floats<int32_t>(int32, {16777217, 16777219, -16777217, INT32_MAX},
                         {16777216, 16777220, -16777216, 0x1p31});
  // Through a double, the second would become the first, which is a tie.
  constexpr int64_t kTie = (int64_t{1} << 62) + (int64_t{1} << 38);
  expect_floats<int64_t>(int64, {kTie, kTie + 1, -kTie - 1, -1, INT64_MAX, INT64_MIN},
                         {0x1p62, 0x1.000002p62, -0x1.000002p62, -1, 0x1p63, -0x1p63});
  expect_floats<double>(float64,
                        {1 + 0x1p-24, 1 + 0x1p-24 + 0x1p-52, 0x1.ffffffp127, -0x1p-150, 0x3p-150},
                        {1, 1 + 0x1p-23, INFINITY, -0.0, 0x1p-148});
  const Tensor x = tensor_of<double>({4}, {0.5, 1.5, 300, NAN});
  EXPECT_EQ(values<uint8_t>(copy(x, {.convert = Convert{uint8}})),
            std::vector<uint8_t>({0, 2, 255, 0}));
}

TEST(Convert, ReadsBoolsAndFloat8) {
  expect_floats<uint8_t>(bool8, {0, 1, 2, 0x80, 0xff}, {0, 1, 1, 1, 1});
  expect_floats<uint8_t>(float8_e4m3fn, {0, 0x80, 1, 7, 8, 0x38, 0x78, 0x7e, 0xfe, 0x7f, 0xff},
                         {0, -0.0, 0x1p-9, 0x7p-9, 0x1p-6, 1, 256, 448, -448, NAN, NAN});
  expect_floats<uint8_t>(
      float8_e5m2, {0, 0x80, 1, 3, 4, 0x3c, 0x7b, 0x7c, 0xfc, 0x7d, 0xff},
      {0, -0.0, 0x1p-16, 0x3p-16, 0x1p-14, 1, 57344, INFINITY, -INFINITY, NAN, NAN});
}

TEST(Convert, RoundsOnceBetweenAnyTwoTypes) {
  EXPECT_EQ(converted<uint16_t>(1 + 0x1p-11 + 0x1p-40, {float16}), 0x3c01);
  EXPECT_EQ(converted<uint16_t>(0x1p-134 + 0x1p-180, {bfloat16}), 1);
  EXPECT_EQ(converted<uint16_t>((int64_t{257} << 54) + 1, {bfloat16}), 0x5e81);
  EXPECT_EQ(converted<int16_t>(2.5000000001, {int16}), 3);
  EXPECT_EQ(converted<int32_t>(int64_t{1} << 40, {int32}), INT32_MAX);
  EXPECT_EQ(converted<int32_t>(int64_t{16777217}, {int32}), 16777217);
  EXPECT_EQ(converted<int64_t>(INT32_MAX, {int64}), INT32_MAX);
  EXPECT_EQ(converted<int64_t>(UINT64_MAX, {int64}), INT64_MAX);
  EXPECT_EQ(converted<uint64_t>(INT64_MAX - 1, {uint64}), uint64_t{INT64_MAX} - 1);
  EXPECT_EQ(converted<uint32_t>(-1, {uint32}), 0U);
  EXPECT_EQ(converted<double>(UINT32_MAX, {float64}), 4294967295.0);
}

TEST(Convert, ComputesInFloat64WhereEitherTypeIsWide) {
  EXPECT_EQ(converted<double>(uint8_t{1}, {.dtype = float64, .double_scale = {1.0 / 255}}),
            1.0 / 255);
  EXPECT_EQ(converted<int32_t>(16777217, {int32, {}, {2}}), 16777219);
  EXPECT_EQ(converted<float>(uint8_t{3}, {.dtype = float32, .double_scale = {0.1}}), 3 * 0.1F);
  EXPECT_EQ(converted<double>(5.0, Convert::normalize(float64, {1}, {8})), 0.5);
}

TEST(Convert, SaturatesToFloat8) {
  expect_narrowing<uint8_t>(float8_e4m3fn, {1, 17, 19, 448, 1e9, -INFINITY, 0x1p-10, 0x3p-10, NAN},
                            {0x38, 0x58, 0x5a, 0x7e, 0x7e, 0xfe, 0, 2, 0x7f});
  expect_narrowing<uint8_t>(float8_e5m2, {1, 9, 11, 61440, -INFINITY, 0x3p-17},
                            {0x3c, 0x48, 0x4a, 0x7b, 0xfb, 2});
}

TEST(Convert, ReadsTheOtherByteOrder) {
  uint8_t bytes[] = {1, 2, 0xff, 0xfe};
  const Tensor x = Tensor::borrow(bytes, TensorSpec(named_dtype(">i2", 2), {2}));
  EXPECT_EQ(values<int16_t>(copy(x, {.convert = Convert{int16}})), std::vector<int16_t>({258, -2}));
  const auto padded = [](const Tensor& y) {
    return copy(pad(y, {{1, 0}}, PadMode::Constant, int64_t{7}),
                {.convert = Convert{float32, {2}}});
  };
  EXPECT_EQ(values<float>(run_plan(plan::fuse(x.spec(), padded), {x})), Floats({14, 516, -4}));
  EXPECT_REFUSED(pad(x, {{1, 0}}, PadMode::Constant, int64_t{70000}), "70000 does not fit int16");
  EXPECT_REFUSED(pad(Tensor::empty(float16, {1}), {{1, 0}}, PadMode::Constant, 1e5),
                 "does not fit float16");
}

TEST(Convert, RoundsTheProductBeforeItAdds) {
  const float near_one = 1 + 0x1p-12F;  // Fused, the result would be 2^-24.
  const Tensor x = tensor_of({64}, Floats(64, near_one));
  EXPECT_EQ(converted_floats(x, {float32, {near_one}, {-1 - 0x1p-11F}}), Floats(64, 0));
}

TEST(Convert, SkipsABiasThatIsNotGiven) {
  const Tensor x = tensor_of({1}, Floats{-0.0});
  EXPECT_TRUE(std::signbit(converted_floats(x, {float32, {2}})[0]));
  EXPECT_FALSE(std::signbit(converted_floats(x, {float32, {2}, {0}})[0]));
}

TEST(Convert, ItsAxisIsTheInputs) {
  const Tensor x = tensor_of<uint8_t>({2, 2}, {1, 2, 3, 4});
  const Tensor y =
      rearrange(x, "a b -> b a", {}, {.convert = Convert{float32, {1, 10}, {0.5}, -1}});
  EXPECT_EQ(values<float>(y), Floats({1.5, 3.5, 20.5, 40.5}));
}

TEST(Convert, LeavesThePaddingValueAlone) {
  const Tensor y = space_to_batch(tensor_of<uint8_t>({1, 1}, {3}), {2}, {{0, 1}}, 0.25,
                                  {.convert = Convert{float32, {2}, {1}}});
  EXPECT_EQ(values<float>(y), Floats({7, 0.25}));
}

TEST(Convert, RefusesBadArguments) {
  const Tensor x = Tensor::empty(uint8, {2, 3});
  EXPECT_REFUSED(converted_floats(Tensor::empty(complex64, {2}), {float32}),
                 "cannot convert from complex64");
  EXPECT_REFUSED(converted_floats(x, {bool8}), "cannot convert to bool");
  EXPECT_REFUSED(converted_floats(x, {float32, {1}, {}, {}, {1}}), "as floats and as doubles");
  EXPECT_REFUSED(Convert::normalize(float32, {1, 2}, {1, 2, 3}), "2 means for 3 deviations");
  EXPECT_REFUSED(converted_floats(x, {float32, {1, 2, 3}}), "needs an axis");
  EXPECT_REFUSED(converted_floats(x, {float32, {}, {1, 2, 3}, 0}), "axis 0 has size 2");
  EXPECT_REFUSED(converted_floats(x, {float32, {1}, {}, 2}), "axis 2 is out of range");
  EXPECT_REFUSED(copy(x, {.out = copy(x), .convert = Convert{int8}}), "out has dtype uint8");
}

}  // namespace restride::test
