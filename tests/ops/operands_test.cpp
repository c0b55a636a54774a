// split, unstack, take, quantize and dequantize: passes with several destinations, a table of
// indices, and scales that come with the run.
#include <cstring>

#include "ops/call.hpp"
#include "support/checker.hpp"
#include "support/handle_device.hpp"
#include "support/helpers.hpp"

namespace restride::test {
namespace {

int copies_run = 0;

// The reference, as a kernel that knows only CopyPlan.
CopyFunction prepare_by_handle(const CopyPlan& plan, const Device& /*device*/) {
  EXPECT_EQ(plan.table_offset, 0);
  for (const Loop& loop : plan.loops) EXPECT_EQ(loop.table_stride, 0);
  return [&plan, run = list_kernels().back().prepare_copy(plan, host())](KernelArgs args) {
    ++copies_run;
    if (plan.fill.empty()) args.src = {HandleDevice::resolve(args.src), 0};
    args.dst = {HandleDevice::resolve(args.dst), 0};
    run(args);
  };
}

const Device& plain_device() {
  static const HandleDevice device("plain");
  if (list_kernels(device).empty())
    register_kernel(device, {"plain", "any copy", prepare_by_handle});
  return device;
}

}  // namespace

TEST(Split, GivesViews) {
  const Tensor x = iota({6});
  const std::vector<Tensor> parts = split(x, {1, 0, -1});
  ASSERT_EQ(parts.size(), 3U);
  EXPECT_EQ(values(parts[0]), Ints({0}));
  EXPECT_EQ(parts[1].shape(), Dims({0}));
  EXPECT_EQ(values(parts[2]), Ints({1, 2, 3, 4, 5}));
  EXPECT_EQ(parts[2].data<int32_t>(), x.data<int32_t>() + 1);
  EXPECT_EQ(values(split(x, Parts(3))[1]), Ints({2, 3}));
  EXPECT_EQ(values(unstack(iota({2, 3}), 1)[2]), Ints({2, 5}));
  EXPECT_TRUE(unstack(iota({0, 3})).empty());
}

TEST(Split, RefusesSizesThatDoNotFit) {
  const Tensor x = iota({6});
  EXPECT_REFUSED(split(x, {2, 5}), "the sizes add up to 7, but the axis has size 6");
  EXPECT_REFUSED(split(x, {-1, -1}), "only one may be -1");
  EXPECT_REFUSED(split(x, Parts(4)), "does not divide into 4 parts");
  EXPECT_REFUSED(split(x, Parts(0)), "must be 1 or more");
  EXPECT_REFUSED(unstack(broadcast_to(x, {70000, 6})), "the limit of 65536");
}

TEST(Split, WritesAllResultsInOnePassAndKeepsThemApart) {
  const Tensor x = iota({2, 4});
  const auto halves = [](const Tensor& y) { return split(y, Parts(2), -1); };
  const Plan fused = plan::fuse(x.spec(), halves);
  const Tensor a = iota({2, 2});
  const Tensor b = iota({2, 2});
  fused.run({x}, {a, b});
  EXPECT_EQ(values(a), Ints({0, 1, 4, 5}));
  EXPECT_EQ(values(b), Ints({2, 3, 6, 7}));
  EXPECT_EQ(count_passes(fused), 1U);
  EXPECT_REFUSED(fused.run(x, {a, a}), "overlaps out");
  EXPECT_REFUSED(fused.run(x, a), "it has 2 outputs, not 1");
  const Tensor pairs = iota({2, 2, 2});
  const std::vector<Tensor> outs = unstack(pairs, -1);
  plan::fuse(x.spec(), halves, {.outs = {outs[0].spec(), outs[1].spec()}}).run(x, outs);
  EXPECT_EQ(values(pairs), Ints({0, 2, 1, 3, 4, 6, 5, 7}));
}

TEST(Take, IsNumPys) {
  const Tensor picked = take(iota({3, 2}), tensor_of<int8_t>({1, 2}, {2, -3}));
  EXPECT_EQ(picked.shape(), Dims({1, 2, 2}));
  EXPECT_EQ(values(picked), Ints({4, 5, 0, 1}));
  EXPECT_EQ(values(take(tensor_of<int32_t>({3}, {5, 6, 7}), {1, -1}, 0, int64_t{0})), Ints({6, 0}));
  EXPECT_EQ(take(iota({3, 2}), std::vector<int64_t>(), 1).shape(), Dims({3, 0}));
  EXPECT_EQ(values(take(iota({0}), {0, 1}, 0, int64_t{9})), Ints({9, 9}));
  EXPECT_EQ(values(take(take(iota({4}), {3, 1, 0}), {2, 0})), Ints({0, 3}));
}

TEST(Take, NamesABadIndexAndWritesNothing) {
  const Tensor out = iota({3});
  EXPECT_REFUSED(take(iota({4}), {3, -5, 1}, 0, {}, {.out = out}),
                 "index -5, number 1 of the indices, is out of range for an axis of size 4");
  EXPECT_EQ(values(out), Ints({0, 1, 2}));
  EXPECT_REFUSED(take(iota({4}), tensor_of<uint64_t>({1}, {UINT64_MAX})), "is out of range");
  EXPECT_REFUSED(plan::take({int32, {0}}, {int32, {1}}), "axis 0 is empty");
  EXPECT_REFUSED(take(iota({4}), Tensor::empty(bool8, {4})), "must be integers, not bool");
  EXPECT_REFUSED(take(iota({4}), Tensor::empty(float32, {4})), "must be integers, not float32");
}

TEST(Take, NeedsNoNewPlanForNewIndicesAndASecondPassOnlyForASecondTake) {
  const Tensor x = iota({4, 2});
  const std::vector specs{x.spec(), TensorSpec(int32, {2})};
  const auto rows = [](const auto& xs) { return permute(take(xs[0], xs[1]), {1, 0}); };
  const Plan fused = plan::fuse(specs, rows);
  EXPECT_EQ(values(run_plan(fused, {x, tensor_of<int32_t>({2}, {3, 0})})), Ints({6, 0, 7, 1}));
  EXPECT_EQ(values(run_plan(fused, {x, tensor_of<int32_t>({2}, {1, 1})})), Ints({2, 2, 3, 3}));
  EXPECT_EQ(count_passes(fused), 1U);
  const Plan twice = plan::fuse(specs, [&](const auto& xs) { return take(rows(xs), xs[1]); });
  EXPECT_EQ(values(run_plan(twice, {x, tensor_of<int32_t>({2}, {1, 0})})), Ints({3, 1, 2, 0}));
  EXPECT_EQ(count_passes(twice), 2U);
}

TEST(Take, KeepsIndicesThatAreNoInputInItsChain) {
  const Tensor x = iota({4});
  const auto picking = [&](const std::vector<int64_t>& indices) {
    return plan::fuse(x.spec(), [&](const Tensor& y) { return take(y, indices); });
  };
  EXPECT_EQ(values(run_plan(picking({-1, 0}), {x})), Ints({3, 0}));
  EXPECT_EQ(values(run_plan(picking({2, 1}), {x})), Ints({2, 1}));
  for (const int32_t index : {3, 1}) {
    const Tensor indices = tensor_of<int32_t>({1}, {index});
    const std::array<Argument, 3> arguments{TensorArgument{.constant = &indices}, Size(0), {}};
    EXPECT_EQ(values(call_op(find_op("take"), x, arguments)), Ints({index}));
  }
}

TEST(Quantize, RoundsBeforeItAdds) {
  const Tensor x = tensor_of<float>({5}, {0.5, 1.5, 2.5, 3.5, 300});
  EXPECT_EQ(values<int8_t>(quantize(x, 1, int8, {}, 1)), std::vector<int8_t>({1, 3, 3, 5, 127}));
  EXPECT_REFUSED(quantize(x, 1, float16), "neither an integer nor a float8");
  EXPECT_REFUSED(quantize(x, 1, int8, {}, 0.5), "no whole number");
}

TEST(Dequantize, ReadsItsScalesAtEachRunAndHasShortLastBlocks) {
  const Tensor x = tensor_of<int8_t>({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor scale = tensor_of<float>({1, 2}, {2, 10});
  const Plan made = plan::dequantize(x.spec(), scale.spec(), float32, {2, 2}, 1);
  EXPECT_EQ(values<float>(run_plan(made, {x, scale})), std::vector<float>({0, 2, 20, 6, 8, 50}));
  scale.data<float>()[1] = -1;
  EXPECT_EQ(values<float>(run_plan(made, {x, scale})), std::vector<float>({0, 2, -2, 6, 8, -5}));
  EXPECT_EQ(count_passes(made), 1U);
  EXPECT_REFUSED(dequantize(x, scale, float32), "the scale has shape [1, 2], but blocks of [2, 1]");
  EXPECT_REFUSED(dequantize(x, flatten(scale), float32),
                 "[2], but without a block it needs 2 axes");
  EXPECT_REFUSED(dequantize(x, scale, float32, {2}), "the block has 1 sizes for 2 axes");
  EXPECT_REFUSED(dequantize(x, 1, int32), "int32 is no float");
}

TEST(Operands, AgreeWithTheirDefinitionsInRandomChains) {
  EXPECT_EQ(Checker(host(), Kernels::Chosen).check_random(any_chain_with_operands, 600), "");
  EXPECT_EQ(Checker().force("reference").check_random(any_chain_with_operands, 200), "");
}

TEST(Operands, BecomeOrdinaryCopiesForAKernelThatKnowsNoOthers) {
  const Device& device = plain_device();
  EXPECT_EQ(Checker(device).force("plain").check_random(any_chain_without_conversion, 200), "");
  const Tensor x = iota({8, 2}).to(device);
  copies_run = 0;
  EXPECT_EQ(values(take(x, {1, 2, 3, 7, 0})), Ints({2, 3, 4, 5, 6, 7, 14, 15, 0, 1}));
  EXPECT_EQ(copies_run, 2);
  EXPECT_EQ(values(take(x, {9, 1}, 0, int64_t{-1})), Ints({-1, -1, 2, 3}));
  const Tensor bytes = tensor_of<int8_t>({3}, {1, 2, 3}).to(device);
  const Tensor scale = tensor_of<float>({2}, {2, 10}).to(device);
  EXPECT_EQ(values<float>(dequantize(bytes, scale, float32, {2})), std::vector<float>({2, 4, 30}));
  EXPECT_REFUSED(copy(x, {.convert = Convert{int64}}), "no kernel on plain accepts this plan");
}

}  // namespace restride::test
