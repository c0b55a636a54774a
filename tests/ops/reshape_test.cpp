// The ops that return a view when they can.
#include "support/cases.hpp"
#include "support/helpers.hpp"

namespace restride::test {
namespace {

// Whether any strides show the placement's elements, in their order, in the new shape.
bool view_exists(const Placement& placement, const Dims& new_shape) {
  std::vector<int64_t> offsets;
  for_each_index(placement.shape,
                 [&](const Dims& i) { offsets.push_back(placement.offset_of(i)); });
  Placement view = contiguous(new_shape, 1);
  view.first = offsets[0];
  for (int axis = 0; axis < new_shape.size(); ++axis) {
    if (new_shape[axis] > 1) view.strides[axis] = offsets[view.strides[axis]] - view.first;
  }
  std::vector<int64_t> seen;
  for_each_index(new_shape, [&](const Dims& i) { seen.push_back(view.offset_of(i)); });
  return seen == offsets;
}

}  // namespace

TEST(Reshape, IsAViewWheneverOneExists) {
  for (int seed = 0; seed < 1500; ++seed) {
    Random random(seed);
    const Dims extents{random.between(1, 3), 2, random.between(1, 3), random.between(2, 4)};
    const oracle::Pattern pattern = random_pattern(random, extents);
    const Placement at = random_placement(random, pattern.shape_of(pattern.left), 4, Role::Input);
    const Tensor x = upload(random_bytes(random, at.buffer_size), at, int32, host());
    const Dims new_shape = pattern.shape_of(pattern.right);
    const Tensor y = reshape(x, new_shape);
    ASSERT_EQ(y.data() == x.data(), view_exists(at, new_shape)) << "seed " << seed;
    ASSERT_EQ(values(copy(y)), values(copy(x))) << "seed " << seed;
  }
}

TEST(Reshape, HasAPlanEvenIfTheGapsOfBothSidesCross) {
  const Tensor padded = slice(iota({3, 5}), 1, 0, 2);
  plan::reshape({int32, {2, 3}}, {3, 2}, {.out = padded.spec()}).run(iota({2, 3}), padded);
  EXPECT_EQ(values(padded), values(iota({6})));

  const Tensor crossing = flip(iota({2, 3}), 0);
  plan::reshape(crossing.spec(), {3, 2}, {.out = padded.spec()}).run(crossing, padded);
  EXPECT_EQ(values(padded), Ints({3, 4, 5, 0, 1, 2}));
}

TEST(Reshape, FollowsTheRulesForSizes) {
  EXPECT_EQ(reshape(iota({2, 6}), {-1, 4}).shape(), Dims({3, 4}));
  EXPECT_EQ(reshape(iota({1, 1}), {}).shape(), Dims());
  EXPECT_EQ(reshape(iota({}), {-1}).shape(), Dims({1}));
  EXPECT_EQ(reshape(iota({0, 4}), {-1, 3}).shape(), Dims({0, 3}));
  EXPECT_EQ(reshape(iota({0, 4}), {5, 0}).shape(), Dims({5, 0}));
  const Tensor x = iota({2, 6});
  EXPECT_REFUSED(reshape(x, {-1, -1}), "only one size may be -1");
  EXPECT_REFUSED(reshape(x, {-2, 6}), "size -2 is negative");
  EXPECT_REFUSED(reshape(x, {0, 6}), "12 elements");
  EXPECT_REFUSED(reshape(x, {5, -1}), "12 elements do not divide by 5");
  EXPECT_REFUSED(reshape(x, {4, (int64_t{1} << 62) + 3}), "12 elements");  // Wraps to 12.
  EXPECT_REFUSED(reshape(iota({0, 4}), {-1, 0}), "ambiguous");
}

TEST(Flatten, IncludesItsLastAxis) {
  const Tensor x = iota({2, 3, 4, 5});
  EXPECT_EQ(flatten(x).shape(), Dims({120}));
  EXPECT_EQ(flatten(x, 1, 2).shape(), Dims({2, 12, 5}));
  EXPECT_EQ(flatten(x, -2).data(), x.data());
  EXPECT_EQ(flatten(iota({})).shape(), Dims({1}));
  EXPECT_REFUSED(flatten(x, 2, 1), "flatten of [2, 3, 4, 5], axes 2 to 1");
  EXPECT_REFUSED(flatten(x, 0, 4), "out of range");
}

TEST(Rearrange, IsAViewOnlyIfTheInputLiesInTheOutputsOrder) {
  const Tensor x = iota({2, 1, 3});
  const Tensor transposed = permute(x, {2, 1, 0});
  EXPECT_EQ(rearrange(x, "a b c -> b (a c)").data(), x.data());
  EXPECT_EQ(rearrange(transposed, "c b a -> a b c").data(), x.data());
  const Tensor packed = rearrange(transposed, "c b a -> c b a");
  EXPECT_NE(packed.data(), x.data());
  EXPECT_TRUE(packed.spec().is_contiguous());
}

TEST(CopyOption, ForcesOrForbidsACopy) {
  const Tensor x = iota({2, 3});
  EXPECT_NE(copy(x).data(), x.data());
  EXPECT_NE(reshape(x, {6}, {.copy = true}).data(), x.data());
  EXPECT_NE(flatten(x, 0, -1, {.copy = true}).data(), x.data());
  EXPECT_NE(rearrange(x, "a b -> a b", {}, {.copy = true}).data(), x.data());
  EXPECT_EQ(reshape(x, {6}, {.copy = false}).data(), x.data());
  EXPECT_REFUSED(reshape(flip(x, 0), {6}, {.copy = false}), "the data has to move");
  EXPECT_REFUSED(flatten(flip(x, 0), 0, -1, {.copy = false}), "the data has to move");
  EXPECT_REFUSED(rearrange(x, "a b -> b a", {}, {.copy = false}), "the data has to move");
  EXPECT_REFUSED(reshape(x, {6}, {.out = iota({6}), .copy = false}), "neither out nor convert");
}

TEST(CopyOption, OutIsFilledEvenWhenAViewWouldDo) {
  const Tensor out = flip(iota({6}));
  rearrange(iota({2, 3}), "a b -> (a b)", {}, {.out = out});
  EXPECT_EQ(values(out), values(iota({6})));
}

}  // namespace restride::test
