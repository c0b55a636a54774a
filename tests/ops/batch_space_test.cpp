#include "support/helpers.hpp"
#include "support/random.hpp"

namespace restride::test {
namespace {

// The element that pads a tensor of this dtype, as an integer of the same size.
template <class Bits>
Bits padding_bits(DType dtype, const Scalar& value) {
  return values<Bits>(space_to_batch(Tensor::empty(dtype, {1, 0}), {1}, {{1, 0}}, value)).at(0);
}

}  // namespace

TEST(SpaceToBatch, TheOriginalBatchVariesFastest) {
  const Tensor y = space_to_batch(iota({2, 4}), {2});
  EXPECT_EQ(y.shape(), Dims({4, 2}));
  EXPECT_EQ(values(y), Ints({0, 2, 4, 6, 1, 3, 5, 7}));
}

TEST(SpaceToBatch, PaddingMayCutThroughBlocks) {
  const Tensor y = space_to_batch(iota({1, 3}), {3}, {{2, 1}}, -1);
  EXPECT_EQ(y.shape(), Dims({3, 2}));
  EXPECT_EQ(values(y), Ints({-1, 1, -1, 2, 0, -1}));
}

TEST(SpaceToBatch, IsUndoneByBatchToSpace) {
  Random random(0);
  const Tensor x = iota({2, 5, 7, 3});
  for (int trial = 0; trial < 50; ++trial) {
    const Dims block{random.between(1, 4), random.between(1, 9)};
    Margins margins;
    for (int i = 0; i < 2; ++i) {
      const int64_t before = random.between(0, 6);
      margins.push_back({before, block[i] - (before + x.shape()[i + 1]) % block[i]});
    }
    const Tensor back = batch_to_space(space_to_batch(x, block, margins), block, margins);
    ASSERT_EQ(back.shape(), x.shape());
    ASSERT_EQ(values(back), values(x));
  }
}

TEST(SpaceToBatch, TheValueTakesTheOutputsDType) {
  EXPECT_EQ(padding_bits<int8_t>(int8, -128), -128);
  EXPECT_EQ(padding_bits<uint8_t>(uint8, 255.0), 255);
  EXPECT_EQ(padding_bits<uint64_t>(uint64, UINT64_MAX), UINT64_MAX);
  EXPECT_EQ(padding_bits<int64_t>(int64, INT64_MIN + 1), INT64_MIN + 1);
  EXPECT_EQ(padding_bits<uint32_t>(float32, -0.0), 0x80000000);
  EXPECT_EQ(padding_bits<uint16_t>(bfloat16, 1), 0x3f80);
  // Just above a tie, which rounding to float32 first would turn into one.
  EXPECT_EQ(padding_bits<uint16_t>(float16, 1 + 0x1p-11 + 0x1p-40), 0x3c01);
  EXPECT_EQ(padding_bits<uint16_t>(DType::opaque(2), 0), 0);
  EXPECT_EQ(padding_bits<uint16_t>(DType::opaque(2), std::vector(2, std::byte{7})), 0x0707);

  EXPECT_REFUSED(padding_bits<uint8_t>(uint8, 256), "does not fit uint8");
  EXPECT_REFUSED(padding_bits<uint8_t>(uint8, -1), "does not fit uint8");
  EXPECT_REFUSED(padding_bits<uint8_t>(bool8, 2), "does not fit bool");
  EXPECT_REFUSED(padding_bits<int32_t>(int32, 0.5), "does not fit int32");
  EXPECT_REFUSED(padding_bits<uint16_t>(DType::opaque(2), 1), "as bytes");
  EXPECT_REFUSED(padding_bits<uint16_t>(uint16, std::vector<std::byte>(3)), "has 3 bytes");
}

TEST(SpaceToBatch, RefusesBadArguments) {
  const Tensor x = iota({4, 3, 2});
  EXPECT_REFUSED(space_to_batch(x, {2}), "padded size 3 of axis 1 does not divide by 2");
  EXPECT_REFUSED(space_to_batch(x, {0}), "1 or more");
  EXPECT_REFUSED(space_to_batch(x, {1, 1, 1}), "needs rank 4 or more");
  EXPECT_REFUSED(space_to_batch(x, {1, 1}, {{0, 0}}), "1 pairs of paddings for 2");
  EXPECT_REFUSED(space_to_batch(x, {2}, {{-1, 0}}), "negative");
  EXPECT_REFUSED(space_to_batch(x, {1}, {{INT64_MAX, 1}}), "64-bit");
  EXPECT_REFUSED(batch_to_space(x, {3}), "a batch of 4 does not divide by 3");
  EXPECT_REFUSED(batch_to_space(x, {2}, {{4, 3}}), "cannot crop 7");
  EXPECT_REFUSED(batch_to_space(x, {2}, {{0, -1}}), "negative");
  EXPECT_EQ(batch_to_space(x, {2}, {{3, 3}}).shape(), Dims({2, 0, 2}));
}

TEST(SpaceToBatch, NamesItsLimitOnRaggedAxes) {
  const TensorSpec x(uint8, repeated(4, 13));
  EXPECT_REFUSED(plan::space_to_batch(x, repeated(2, 12), Margins(12, {1, 1})), "limit of 8192");
}

}  // namespace restride::test
