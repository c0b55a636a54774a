// Plans, and the rules for `out`.
#include "support/handle_device.hpp"
#include "support/helpers.hpp"

namespace restride::test {

TEST(Out, IsFilledAndReturned) {
  const Tensor out = Tensor::empty(int32, {3});
  EXPECT_EQ(copy(flip(iota({3})), {.out = out}).data(), out.data());
  EXPECT_EQ(values(out), Ints({2, 1, 0}));
}

TEST(Out, MustSuitTheResult) {
  const HandleDevice other("other");
  const Tensor x = iota({2, 2});
  int32_t data[4] = {7, 7, 7, 7};
  const auto into = [&](const Tensor& out) { copy(x, {.out = out}); };
  EXPECT_REFUSED(into(Tensor::borrow(data, {4})), "out has shape [4], not [2, 2]");
  EXPECT_REFUSED(into(Tensor::empty(float32, {2, 2})), "out has dtype float32, not int32");
  EXPECT_REFUSED(into(Tensor::empty(int32, {2, 2}, other)), "out is on other");
  EXPECT_REFUSED(into(Tensor::borrow<const int32_t>(data, {2, 2})), "read-only");
  EXPECT_REFUSED(into(Tensor::borrow(data, {2, 2}, {0, 1})), "overlaps itself");
  EXPECT_REFUSED(into(Tensor::borrow(data, {2, 2}, {1, 1})), "overlaps itself");
  EXPECT_EQ(Ints(data, data + 4), Ints(4, 7));
}

TEST(Out, MayNotShareAByteWithTheInput) {
  const Tensor x = iota({2, 4});
  EXPECT_REFUSED(copy(x, {.out = x}), "overlaps the input");
  EXPECT_REFUSED(copy(x, {.out = flip(x)}), "overlaps the input");
  EXPECT_REFUSED(copy(slice(x, 1, 0, 2), {.out = slice(x, 1, 1, 3)}), "overlaps the input");
  EXPECT_REFUSED(copy(x, {.out = Tensor::borrow(x.data<int32_t>(), {2, 4})}), "overlaps the input");
  EXPECT_EQ(values(x), values(iota({2, 4})));
}

TEST(Out, AFramesLeftHalfMayGoToItsRightHalf) {
  const Tensor frame = iota({2, 4});
  copy(slice(frame, 1, 0, 2), {.out = slice(frame, 1, 2, 4)});
  EXPECT_EQ(values(frame), Ints({0, 1, 0, 1, 4, 5, 4, 5}));
}

TEST(Allocate, SuppliesTheMemoryOfAFreshResult) {
  int32_t data[2] = {};
  const auto from_data = [&](const TensorSpec& spec) {
    return Tensor::borrow(static_cast<void*>(data), spec);
  };
  EXPECT_EQ(copy(iota({2}), {.allocate = from_data}).data(), data);
  EXPECT_EQ(data[1], 1);
  const auto too_small = [](const TensorSpec&) { return iota({1}); };
  EXPECT_REFUSED(copy(iota({2}), {.allocate = too_small}), "out has shape [1]");
}

TEST(Plan, RunsOnlyOnWhatItWasMadeFor) {
  const Tensor x = iota({2, 2});
  const Tensor out = iota({2, 2});
  const Plan plan = plan::rearrange(x.spec(), "a b -> b a");
  EXPECT_REFUSED(plan.run(iota({4}), out), "the input has shape [4]");
  EXPECT_REFUSED(plan.run(Tensor::empty(int8, {2, 2}), out), "the input has dtype int8");
  EXPECT_REFUSED(plan.run(flip(x), out), "the input has byte strides");
  EXPECT_REFUSED(plan.run(x, flip(out)), "out has byte strides");
  EXPECT_REFUSED(plan.run(x, x), "overlaps the input");
}

TEST(Plan, NeedsNoMemoryToDescribeAHugeMove) {
  const int64_t side = int64_t{1} << 28;
  const Plan plan = plan::depth_to_space({float16, {1, 4, side, side}}, 2, Layout::NCHW);
  EXPECT_EQ(plan.output().shape(), Dims({1, 1, 2 * side, 2 * side}));
  EXPECT_EQ(plan::copy({uint8, {INT64_MAX}}).output().byte_count(), INT64_MAX);
}

TEST(Plan, ExplainsItsLoopsAndItsKernel) {
  const Plan plan = plan::rearrange({uint8, {40, 50, 3}}, "h w c -> w h c");
  ASSERT_EQ(plan.kernels().size(), 1U);
  const std::string kernel(plan.kernels()[0]);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "pass 1 of 1: 1 box\n", plan.explain());
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "3-byte elements", plan.explain());
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "kernel " + kernel, plan.explain());
}

}  // namespace restride::test
