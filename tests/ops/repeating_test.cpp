// The ops that show an element several times: repeat, broadcast_to and windows.
#include "support/helpers.hpp"

namespace restride::test {

TEST(Repeat, TakesNewAxesByNumberOrByName) {
  const Tensor x = tensor_of<int32_t>({2}, {1, 2});
  EXPECT_EQ(values(repeat(x, "w -> (w 2)")), Ints({1, 1, 2, 2}));
  EXPECT_EQ(values(repeat(x, "w -> (2 w)")), Ints({1, 2, 1, 2}));
  EXPECT_EQ(values(repeat(x, "... -> 2 ... n", {{"n", 2}})), Ints({1, 1, 2, 2, 1, 1, 2, 2}));
  EXPECT_EQ(repeat(x, "w -> n w", {{"n", 0}}).shape(), Dims({0, 2}));
  EXPECT_NE(repeat(x, "w -> w").data(), x.data());
}

TEST(Repeat, RefusesBadPatterns) {
  const Tensor x = iota({2});
  EXPECT_REFUSED(repeat(x, "w -> w n"), "repeat of [2] by 'w -> w n': the new axis 'n' needs a");
  EXPECT_REFUSED(repeat(x, "w -> w n", {{"n", -1}}), "n=-1: the size of 'n' is negative");
  EXPECT_REFUSED(repeat(x, "w -> 3"), "'w' stands only on the left");
  EXPECT_REFUSED(repeat(x, "(w 2) -> w"), "the only number allowed on the left is 1, not '2'");
  EXPECT_REFUSED(repeat(x, "w -> w ..."), "'...' stands only on the right");
  EXPECT_REFUSED(repeat(x, "w -> w 0"), "not '0'");
  EXPECT_REFUSED(repeat(x, "w -> w 99999999999999999999"), "not '99999999999999999999'");
  EXPECT_REFUSED(repeat(x, "w -> (w 4294967296 4294967296)"), "64-bit");
  EXPECT_REFUSED(repeat(x, "w -> w", {}, {.copy = false}), "copy = false");
}

TEST(BroadcastTo, IsAReadOnlyView) {
  const Tensor x = iota({2, 1});
  const Tensor y = broadcast_to(x, {2, 2, 3});
  EXPECT_EQ(y.data<const void>(), x.data());
  EXPECT_EQ(y.byte_strides(), Dims({0, 4, 0}));
  EXPECT_EQ(values(y), Ints({0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1}));
  EXPECT_REFUSED(y.data(), "read-only");
  EXPECT_EQ(broadcast_to(x, {2, 0}).shape(), Dims({2, 0}));
}

TEST(BroadcastTo, RefusesWhatNumPyRefuses) {
  const Tensor x = iota({2, 1});
  EXPECT_REFUSED(broadcast_to(x, {3, 4}),
                 "broadcast_to of [2, 1] to [3, 4]: axis 0 has size 2, which is neither 1 nor 3");
  EXPECT_REFUSED(broadcast_to(x, {2}), "needs rank 2 or more, not 1");
  EXPECT_REFUSED(broadcast_to(x, {2, -1}), "a negative size, -1");
  EXPECT_REFUSED(broadcast_to(x, {2, int64_t{1} << 61}), "broadcast_to of [2, 1] to");
}

TEST(Windows, AreAReadOnlyView) {
  const Tensor x = iota({8});
  const Tensor y = windows(x, 3, 2);
  EXPECT_EQ(y.shape(), Dims({3, 3}));
  EXPECT_EQ(values(y), Ints({0, 1, 2, 2, 3, 4, 4, 5, 6}));
  EXPECT_EQ(y.data<const void>(), x.data());
  EXPECT_REFUSED(y.data(), "read-only");
  EXPECT_EQ(values(windows(x, 2, INT64_MAX)), Ints({0, 1}));
}

TEST(Windows, PutTheirOwnAxesLast) {
  const Tensor x = iota({9, 5, 7});
  EXPECT_EQ(windows(x, {2, 3}).shape(), Dims({9, 4, 5, 2, 3}));
  EXPECT_EQ(windows(x, {2, 3}, {1, 4}, {2, 0}).shape(), Dims({2, 5, 6, 2, 3}));
  EXPECT_EQ(windows(x, 3, 2, {0, -1}).shape(), Dims({4, 5, 3, 3, 3}));
  EXPECT_EQ(windows(x, 0).shape(), Dims({9, 5, 8, 0}));
}

TEST(Windows, RefuseBadArguments) {
  const Tensor x = iota({4, 5});
  EXPECT_REFUSED(windows(x, 6, 2, 1),
                 "windows of [4, 5], size 6, step 2, axes 1: a window of 6 is longer than axis 1 "
                 "of size 5");
  EXPECT_REFUSED(windows(x, 2, 1, {1, -1}), "axis 1 is named twice");
  EXPECT_REFUSED(windows(x, 2, 0), "a step must be 1 or more, not 0");
  EXPECT_REFUSED(windows(x, -1), "negative, -1");
  EXPECT_REFUSED(windows(x, {1, 1, 1}), "there are 3 sizes, but the rank is 2");
  EXPECT_REFUSED(windows(x, {1, 1}, 1, 0), "there are 2 sizes for 1 axes");
  EXPECT_REFUSED(windows(x, 1, {1, 1}), "there are 2 steps for 1 axes");
  EXPECT_REFUSED(windows(x, Dims{}), "there is no size");
  EXPECT_REFUSED(windows(iota(repeated(1, 32)), 1), "rank 33 exceeds the limit of 32 axes");
  const Tensor vast = broadcast_to(iota({}), {int64_t{1} << 40});
  EXPECT_REFUSED(windows(vast, int64_t{1} << 39), "windows of [1099511627776]");
}

}  // namespace restride::test
