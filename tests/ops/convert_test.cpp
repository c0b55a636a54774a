// Known answers for Convert. They also hold the oracle's scalar definition to account.
#include <cmath>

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
  EXPECT_REFUSED(converted_floats(iota({2}), {float32}), "cannot convert from int32");
  EXPECT_REFUSED(converted_floats(x, {float64}), "cannot convert to float64");
  EXPECT_REFUSED(converted_floats(x, {float32, {1, 2, 3}}), "needs an axis");
  EXPECT_REFUSED(converted_floats(x, {float32, {}, {1, 2, 3}, 0}), "axis 0 has size 2");
  EXPECT_REFUSED(converted_floats(x, {float32, {1}, {}, 2}), "axis 2 is out of range");
  EXPECT_REFUSED(copy(x, {.out = copy(x), .convert = Convert{int8}}), "out has dtype uint8");
}

}  // namespace restride::test
