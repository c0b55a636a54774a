// Tracing a function with stand-ins, and joining plans.
#include "ops/fuse.hpp"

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

Plan joined(const std::vector<const Plan*>& firsts, const Plan& last,
            const PlanOptions& options = {}) {
  return join_plans(firsts, last, options);
}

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

TEST(JoinPlans, TakesTheInputsOfTheFirstPlansInOrder) {
  const Tensor x = iota({2});
  const Plan both = plan::concatenate({x.spec(), flip(x).spec()});
  const Plan padded = plan::pad(x.spec(), {{1, 1}}, PadMode::Constant, 7);
  const TensorSpec row(int32, {4});
  const Plan plan = joined({&both, nullptr, &padded}, plan::stack({row, row, row}));
  EXPECT_EQ(values(run_plan(plan, {x, flip(x), iota({4}), x})),
            Ints({0, 1, 1, 0, 0, 1, 2, 3, 7, 0, 1, 7}));
  EXPECT_EQ(count_passes(plan), 1U);
}

TEST(JoinPlans, KeepsEachConversionAndOutlivesItsParts) {
  const Tensor x = tensor_of<uint8_t>({2}, {3, 5});
  const Plan plan = [&] {
    const Plan halved = plan::copy(x.spec(), {.convert = Convert{int16, {0.5F}}});
    const Plan rolled = joined({&halved}, plan::roll(halved.output(), 1));
    return joined({&rolled}, plan::repeat(rolled.output(), "w -> (2 w)"),
                  {.convert = Convert{int32, {1, 2, 3, 4}, {}, 0}});
  }();
  EXPECT_EQ(values(run_plan(plan, {x})), Ints({2, 4, 6, 8}));
  EXPECT_EQ(count_passes(plan), 2U);
}

TEST(JoinPlans, RefusesPlansThatDoNotFit) {
  static const HandleDevice other("other");
  const TensorSpec x(int32, {0, 2});
  const Plan same = plan::copy(x);
  const Plan flat = plan::flatten(x);
  const Plan elsewhere = plan::copy({int32, {0, 2}, other});
  const Plan sparse = plan::sparse_reshape(x, {2, 3}, {3, 2});
  EXPECT_REFUSED(joined({&same, &same}, same), "join: the last plan has 1 inputs, not 2");
  EXPECT_REFUSED(joined({&flat}, same),
                 "join: plan 0 makes int32 [0], but the last plan takes int32 [0, 2]");
  EXPECT_REFUSED(joined({&same}, elsewhere), "plan 0 is on cpu, but the last plan is on other");
  EXPECT_REFUSED(joined({&sparse}, same), "join: sparse_reshape rewrites indices");
  EXPECT_REFUSED(joined({&same}, sparse), "join: sparse_reshape rewrites indices");
  // Listing the inputs first would take 56 GB.
  const Plan many = plan::concatenate(std::vector(10000, x));
  EXPECT_REFUSED(joined(std::vector(10000, &many), many), "join: the number of inputs exceeds");
}

}  // namespace restride::test
