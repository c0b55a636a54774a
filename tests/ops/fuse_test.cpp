// Tracing a function with stand-ins.
#include "support/handle_device.hpp"
#include "support/helpers.hpp"

namespace restride::test {
namespace {

// What a function of one stand-in of int32 [2, 3] throws.
std::string error_in_fuse(const std::function<Tensor(const Tensor&)>& function) {
  return error_of([&] { plan::fuse({int32, {2, 3}}, function); });
}

#define EXPECT_REFUSED_IN_FUSE(expression, words) \
  EXPECT_PRED_FORMAT2(                            \
      testing::IsSubstring, words,                \
      error_in_fuse([&]([[maybe_unused]] const Tensor& x) { return (expression); }))

}  // namespace

TEST(Fuse, ConvertsAPaddingValueThatComesFirst) {
  const Tensor x = tensor_of<uint8_t>({1}, {0});
  const auto padded = [](const Tensor& y) { return pad(y, {{1, 0}}, PadMode::Constant, 114); };
  const Convert half{float32, {0.5F}};
  const auto converted = [&](const Tensor& y) { return copy(padded(y), {.convert = half}); };
  for (const Plan& plan :
       {plan::fuse(x.spec(), converted), plan::fuse(x.spec(), padded, {.convert = half})}) {
    EXPECT_EQ(values<float>(run_plan(plan, {x})), std::vector({57.0F, 0.0F}));
  }
}

TEST(Fuse, CopiesEvenIfTheFunctionOnlyViews) {
  const Tensor x = flip(iota({4}));
  const Plan plan = plan::fuse(x.spec(), [](const Tensor& y) { return y; });
  EXPECT_TRUE(plan.output().is_contiguous());
  EXPECT_EQ(values(run_plan(plan, {x})), Ints({3, 2, 1, 0}));
}

TEST(Fuse, CallsTheFunctionOnceWithShapesAndDTypes) {
  int calls = 0;
  const std::vector<Tensor> xs{Tensor::empty(uint8, {5}), iota({2, 3})};
  const Plan plan = plan::fuse({xs[0].spec(), xs[1].spec()}, [&](const std::vector<Tensor>& ys) {
    ++calls;
    EXPECT_EQ(ys[0].dtype(), uint8);
    EXPECT_EQ(windows(ys[0], 2).shape(), Dims({4, 2}));
    return slice(ys[1], 1, 2, {});
  });
  EXPECT_EQ(values(run_plan(plan, xs)), Ints({2, 5}));
  EXPECT_EQ(calls, 1);
}

TEST(Fuse, RefusesToGiveAStandInsData) {
  const Tensor real = iota({2, 3});
  EXPECT_REFUSED_IN_FUSE((x.data<const void>(), x), "a stand-in of fuse");
  EXPECT_REFUSED_IN_FUSE(x.to(host()), "a stand-in of fuse has no data");
  EXPECT_REFUSED_IN_FUSE((plan::copy(x.spec()), x), "a stand-in of fuse has no data");
  EXPECT_REFUSED_IN_FUSE((plan::copy(real.spec()).run(x, real), x), "is on a stand-in of fuse");
  EXPECT_REFUSED_IN_FUSE(copy(real, {.out = x}), "out is on a stand-in of fuse");
  EXPECT_REFUSED_IN_FUSE(copy(x, {.out = real}), "copy of [2, 3]: inside fuse an op takes no out");
  EXPECT_REFUSED_IN_FUSE(sparse_reshape(x, {2, 2, 2}, {8}).indices, "fuse takes only dense ops");
}

TEST(Fuse, RefusesTensorsThatAreNotItsOwn) {
  const Tensor real = iota({2, 3});
  EXPECT_REFUSED_IN_FUSE(stack({x, real}),
                         "stack of 2 tensors on axis 0: a tensor of [2, 3] does not come from an "
                         "argument of fuse");
  EXPECT_REFUSED_IN_FUSE(flip(real), "the result of fuse: a tensor of [2, 3] does not come from");
  EXPECT_REFUSED_IN_FUSE(copy(Tensor(x.spec(), x.address())), "has no data");
  EXPECT_REFUSED_IN_FUSE(copy(Tensor({float32, {2, 3}, x.device()}, x.address(), x.owner())),
                         "has no data");
  EXPECT_REFUSED_IN_FUSE(copy(Tensor(x.spec(), {x.address().handle, 9}, x.owner())), "has no data");

  Tensor kept = real;
  plan::fuse(real.spec(), [&](const Tensor& x) { return kept = x; });
  EXPECT_REFUSED(flip(kept), "a stand-in was kept after its fuse had ended");
  EXPECT_REFUSED_IN_FUSE(stack({x, kept}), "a stand-in comes from another fuse");
  EXPECT_REFUSED_IN_FUSE(kept, "a stand-in comes from another fuse");
}

TEST(Fuse, RefusesWhatItsOpsRefuse) {
  static const HandleDevice other("other");
  EXPECT_REFUSED_IN_FUSE(reshape(flip(x), {4}), "reshape of [2, 3] to [4]: the old shape has 6");
  EXPECT_REFUSED_IN_FUSE(copy(x, {.convert = Convert{bool8}}), "cannot convert to bool");
  const auto first = [](const std::vector<Tensor>& xs) { return xs[0]; };
  const TensorSpec x(int32, {2});
  EXPECT_REFUSED(plan::fuse(std::vector<TensorSpec>(), first), "fuse: the list is empty");
  EXPECT_REFUSED(plan::fuse({x, {int32, {2}, other}}, [](const auto& xs) { return stack(xs); }),
                 "input 1 is on other");
  EXPECT_REFUSED(plan::fuse(std::vector{x}, first, {.out = TensorSpec(int32, {3})}),
                 "fuse, with a result of [2]: out has shape [3]");
}

TEST(Fuse, GoesOnAfterAnOpWasRefused) {
  const Tensor x = iota({3});
  const Plan plan = plan::fuse(x.spec(), [](const Tensor& y) {
    EXPECT_REFUSED(rearrange({y, y}, "w -> w"), "needs rank 1");
    return roll(y, 1);
  });
  EXPECT_EQ(values(run_plan(plan, {x})), Ints({2, 0, 1}));
}

}  // namespace restride::test
