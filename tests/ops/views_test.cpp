#include "support/helpers.hpp"

namespace restride::test {

TEST(ExpandDims, GivesTheKnownAnswers) {
  const Tensor x = iota({2, 3});
  EXPECT_EQ(expand_dims(x, -3).shape(), Dims({1, 2, 3}));
  EXPECT_EQ(expand_dims(x, 2).shape(), Dims({2, 3, 1}));
  EXPECT_REFUSED(expand_dims(x, 3), "axis 3 is out of range [-3, 2]");
  EXPECT_REFUSED(expand_dims(x, -4), "axis -4 is out of range [-3, 2]");
  EXPECT_EQ(expand_dims(x, 1).data(), x.data());
  EXPECT_EQ(expand_dims(iota({}), 0).shape(), Dims({1}));
}

TEST(ExpandDims, SeveralAxesIndexTheOutput) {
  const Tensor x = flip(iota({2, 3}), 1);
  const Tensor y = expand_dims(x, {-1, 0, 2});
  EXPECT_EQ(y.shape(), Dims({1, 2, 1, 3, 1}));
  EXPECT_EQ(values(y), values(x));
  EXPECT_REFUSED(expand_dims(x, {0, -4}), "named twice");
  EXPECT_REFUSED(expand_dims(iota(repeated(1, 32)), 0), "limit of 32");
}

TEST(Squeeze, RemovesAllUnitAxesOrThoseNamed) {
  const Tensor x = iota({1, 2, 1, 3});
  EXPECT_EQ(squeeze(x).shape(), Dims({2, 3}));
  EXPECT_EQ(squeeze(x).data(), x.data());
  EXPECT_EQ(squeeze(x, -2).shape(), Dims({1, 2, 3}));
  EXPECT_EQ(squeeze(x, {}).shape(), x.shape());
  EXPECT_REFUSED(squeeze(x, 1), "axis 1 has size 2, not 1");
  EXPECT_REFUSED(squeeze(x, {0, 0}), "named twice");
}

TEST(Permute, TakesEachAxisOnce) {
  const Tensor x = iota({2, 1, 3});
  EXPECT_EQ(permute(x, {-1, 0, 1}).shape(), Dims({3, 2, 1}));
  EXPECT_EQ(values(permute(x, {-1, 0, 1})), Ints({0, 3, 1, 4, 2, 5}));
  EXPECT_REFUSED(permute(x, {0, 1}), "needs 3 axes");
  EXPECT_REFUSED(permute(x, {0, 1, -2}), "named twice");
  EXPECT_REFUSED(permute(x, {0, 1, 3}), "out of range");
}

TEST(Flip, ReversesAllAxesOrThoseNamed) {
  const Tensor x = iota({2, 3});
  EXPECT_EQ(values(flip(x)), Ints({5, 4, 3, 2, 1, 0}));
  EXPECT_EQ(values(flip(x, -1)), Ints({2, 1, 0, 5, 4, 3}));
  EXPECT_EQ(values(flip(x, {})), values(x));
  EXPECT_EQ(flip(flip(x)).data(), x.data());
  EXPECT_EQ(flip(iota({0, 3})).shape(), Dims({0, 3}));
  EXPECT_REFUSED(flip(x, 2), "out of range");
}

TEST(Slice, FollowsPython) {
  const Tensor x = iota({5});
  EXPECT_EQ(values(slice(x, 0, 1, -1)), Ints({1, 2, 3}));
  EXPECT_EQ(values(slice(x, 0, -99, 99, 2)), Ints({0, 2, 4}));
  EXPECT_EQ(values(slice(x, 0, {}, {}, -2)), Ints({4, 2, 0}));
  EXPECT_EQ(values(slice(x, 0, 3, 0, -1)), Ints({3, 2, 1}));
  EXPECT_EQ(values(slice(x, 0, 99, -99, -3)), Ints({4, 1}));
  EXPECT_EQ(values(slice(x, 0, 3, 1)), Ints());
  EXPECT_EQ(values(slice(x, 0, -99, {}, -1)), Ints());
  EXPECT_EQ(values(slice(x, 0, INT64_MIN, INT64_MAX, INT64_MAX)), Ints({0}));
  EXPECT_EQ(values(slice(x, 0, INT64_MAX, INT64_MIN, INT64_MIN)), Ints({4}));
  EXPECT_EQ(values(slice(iota({2, 3}), -1, 1, {})), Ints({1, 2, 4, 5}));
  EXPECT_REFUSED(slice(x, 0, {}, {}, 0), "the step is 0");
  EXPECT_REFUSED(slice(iota({}), 0, 0, 1), "the rank is 0");
}

}  // namespace restride::test
