// concatenate, stack, and lists in rearrange and repeat.
#include "support/handle_device.hpp"
#include "support/helpers.hpp"

namespace restride::test {

TEST(Concatenate, JoinsInputsWithTheirOwnStrides) {
  const Tensor x = iota({2, 2});
  const Tensor y = concatenate({permute(x, {1, 0}), flip(slice(x, 1, 0, 1), 0), x}, -1);
  EXPECT_EQ(y.shape(), Dims({2, 5}));
  EXPECT_EQ(values(y), Ints({0, 2, 2, 0, 1, 1, 3, 0, 2, 3}));
}

TEST(Concatenate, CopiesEvenIfOnlyOneInputHasElements) {
  const Tensor x = iota({2, 3});
  for (const Tensor& y : {concatenate({iota({2, 0}), x}, 1), concatenate({x})}) {
    EXPECT_EQ(y.shape(), x.shape());
    EXPECT_EQ(values(y), values(x));
    EXPECT_NE(y.data(), x.data());
  }
}

TEST(Stack, AddsAnAxis) {
  const Tensor x = iota({3});
  EXPECT_EQ(values(stack({x, flip(x)})), Ints({0, 1, 2, 2, 1, 0}));
  EXPECT_EQ(values(stack({x, flip(x)}, -1)), Ints({0, 2, 1, 1, 2, 0}));
  EXPECT_EQ(stack({iota({}), iota({})}).shape(), Dims({2}));
}

TEST(Lists, AreStackedBeforeAPattern) {
  const std::vector<Tensor> xs{iota({3}), flip(iota({3}))};
  EXPECT_EQ(values(rearrange(xs, "b w -> (w b)")), Ints({0, 2, 1, 1, 2, 0}));
  EXPECT_EQ(values(repeat(xs, "b w -> w 2 b")), Ints({0, 2, 0, 2, 1, 1, 1, 1, 2, 0, 2, 0}));
  EXPECT_EQ(rearrange(std::vector{xs[0]}, "b w -> b w").shape(), Dims({1, 3}));
  EXPECT_REFUSED(rearrange(xs, "w -> w"), "rearrange of 2 tensors by 'w -> w'");
  EXPECT_REFUSED(rearrange(xs, "b w -> b w", {}, {.copy = false}), "a list has to be stacked");
}

TEST(Lists, AreConvertedOnAnAxisOfTheJoinedTensor) {
  const std::vector<Tensor> xs(2, tensor_of<uint8_t>({2}, {1, 2}));
  const auto on = [](int64_t axis, const std::vector<float>& scale) {
    return Options{.convert = Convert{int32, scale, {}, axis}};
  };
  EXPECT_EQ(values(concatenate(xs, 0, on(0, {1, 10, 100, 1000}))), Ints({1, 20, 100, 2000}));
  EXPECT_EQ(values(stack(xs, 1, on(1, {1, 10}))), Ints({1, 10, 2, 20}));
  EXPECT_EQ(values(rearrange(xs, "b w -> w b", {}, on(0, {1, 10}))), Ints({1, 10, 2, 20}));
}

TEST(Lists, NameTheFirstInputThatDiffersBeforeAnythingIsWritten) {
  static const HandleDevice other("other");
  const Tensor x = iota({2, 3});
  const Tensor floats = Tensor::empty(float32, {2, 3});
  const Tensor out = iota({6, 3});
  const Options into{.out = out};
  EXPECT_REFUSED(concatenate({x, floats, floats}, 0, into),
                 "concatenate of 3 tensors on axis 0: input 1 has dtype float32, but input 0 has "
                 "int32");
  EXPECT_REFUSED(concatenate({x, x, iota({2, 4})}, 0, into),
                 "input 2 has shape [2, 4], but input 0 has [2, 3]");
  EXPECT_REFUSED(concatenate({x, iota({2}), x}, 0, into), "input 1 has shape [2]");
  EXPECT_REFUSED(concatenate({x, x, x.to(other)}, 0, into),
                 "input 2 is on other, but input 0 is on cpu");
  EXPECT_REFUSED(concatenate({x, x, slice(out, 0, 0, 2)}, 0, into), "out overlaps input 2");
  EXPECT_EQ(values(out), values(iota({18})));
  EXPECT_REFUSED(stack({x, iota({1, 3})}),
                 "stack of 2 tensors on axis 0: input 1 has shape [1, 3]");
  EXPECT_REFUSED(repeat({x, floats}, "b h w -> b h w"), "input 1 has dtype float32");
}

TEST(Lists, RefuseBadAxesAndSizes) {
  const std::vector<Tensor> none;
  EXPECT_REFUSED(concatenate(none), "concatenate of 0 tensors on axis 0: the list is empty");
  EXPECT_REFUSED(stack(none), "the list is empty");
  EXPECT_REFUSED(rearrange(none, "b -> b"), "the list is empty");
  EXPECT_REFUSED(plan::repeat(std::vector<TensorSpec>(), "b -> b"), "the list is empty");
  EXPECT_REFUSED(concatenate({iota({2})}, 1), "axis 1 is out of range [-1, 0]");
  EXPECT_REFUSED(concatenate({iota({})}), "the rank is 0");
  EXPECT_REFUSED(stack({iota({2})}, -3), "axis -3 is out of range [-2, 1]");
  EXPECT_REFUSED(stack({iota(repeated(1, 32))}), "the limit of 32 axes");
  EXPECT_REFUSED(plan::concatenate(std::vector(2, TensorSpec(uint8, {INT64_MAX}))), "64-bit");
}

TEST(Lists, HaveUpTo65536Inputs) {
  const Tensor x = iota({65536, 1});
  std::vector<Tensor> rows;
  for (int64_t row = 0; row < 65536; ++row) rows.push_back(slice(x, 0, row, row + 1));
  EXPECT_TRUE(values(concatenate(rows)) == values(x));
  rows.push_back(rows[0]);
  EXPECT_REFUSED(
      stack(rows),
      "stack of 65537 tensors on axis 0: the number of inputs exceeds the limit of 65536");
  const auto first = [](const std::vector<Tensor>& xs) { return xs[0]; };
  EXPECT_REFUSED(plan::fuse(std::vector(65537, x.spec()), first), "the limit of 65536");
}

TEST(Lists, MustMatchTheirPlan) {
  const Tensor x = iota({2, 2});
  const Tensor out = iota({2, 2, 2});
  const Plan plan = plan::stack({x.spec(), x.spec()});
  EXPECT_EQ(plan.inputs().size(), 2U);
  EXPECT_REFUSED(plan.run(x, out), "stack of 2 tensors: it takes 2 inputs, not 1");
  EXPECT_REFUSED(plan.run({x, flip(x)}, out), "input 1 has byte strides [-8, -4]");
  EXPECT_EQ(values(out), values(iota({8})));
}

}  // namespace restride::test
