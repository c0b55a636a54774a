// Bad input gives a status and a message, and never an exception or a crash.
#include <cstring>

#include "dl_tensor.hpp"

namespace restride::test {
namespace {

TEST(CRefuses, WithTheCoresMessageAndLeavesNoPlan) {
  const Dl x(iota({1, 7, 4, 4}));
  const int64_t block = 2;
  restride_plan* plan = nullptr;
  ASSERT_EQ(restride_plan_copy(&x, nullptr, nullptr, &plan), RESTRIDE_OK);
  const OwnedPlan owner(plan);
  EXPECT_FAILS(
      restride_plan_depth_to_space(&x, &block, 1, "NCHW", nullptr, nullptr, nullptr, &plan),
      "depth_to_space of [1, 7, 4, 4] (NCHW), block 2: 7 channels do not divide by 4");
  EXPECT_EQ(plan, nullptr);
  restride_plan_destroy(plan);
}

TEST(CRefuses, NullPointers) {
  const Dl x(iota({4, 1, 1}));
  const Dl out(iota({1, 2, 2}));
  const int64_t block = 2;
  const restride_size nameless{nullptr, 2};
  restride_view view;
  EXPECT_FAILS(restride_copy(nullptr, &out, nullptr), "x is NULL");
  EXPECT_FAILS(restride_copy(&x, nullptr, nullptr), "out is NULL");
  EXPECT_FAILS(restride_reshape(&x, &block, 1, nullptr, nullptr), "out is NULL");
  EXPECT_FAILS(restride_depth_to_space(&x, nullptr, 1, "CHW", "DCR", &out, nullptr), "block is");
  EXPECT_FAILS(restride_depth_to_space(&x, &block, 1, nullptr, "DCR", &out, nullptr), "layout is");
  EXPECT_FAILS(restride_rearrange(&x, nullptr, nullptr, 0, &out, nullptr), "pattern is NULL");
  EXPECT_FAILS(restride_rearrange_view(&x, "a b c -> a b c", &nameless, 1, &view), "name of a");
  EXPECT_FAILS(restride_flip(&x, nullptr, 0, nullptr), "view is NULL");
  EXPECT_FAILS(restride_plan_copy(&x, nullptr, nullptr, nullptr), "plan is NULL");
  EXPECT_FAILS(restride_plan_run(nullptr, &x, &out, nullptr), "plan is NULL");
  EXPECT_FAILS(restride_plan_output(nullptr, &view), "plan is NULL");
}

TEST(CRefuses, BadTensors) {
  const auto copy_with = [](const auto& spoil) {
    Dl x(iota({2, 3}));
    const Dl out(iota({2, 3}));
    spoil(x);
    return restride_copy(&x, &out, nullptr);
  };
  const std::vector<int64_t> ones(33, 1);
  const auto with_33_axes = [&](Dl& x) {
    x.shape = const_cast<int64_t*>(ones.data());
    x.ndim = 33;
  };
  const auto on_a_later_device = [](Dl& x) {
    const int32_t type = 99;
    std::memcpy(&x.device.device_type, &type, sizeof(type));
  };
  EXPECT_FAILS(copy_with(with_33_axes), "32 axes");
  EXPECT_FAILS(copy_with(on_a_later_device), "device type 99");
  EXPECT_FAILS(copy_with([](Dl& x) { x.data = nullptr; }), "the data of x is NULL");
  EXPECT_FAILS(copy_with([](Dl& x) { x.shape = nullptr; }), "shape is NULL");
  EXPECT_FAILS(copy_with([](Dl& x) { x.ndim = -1; }), "negative length");
  EXPECT_FAILS(copy_with([](Dl& x) { x.shape[0] = -2; }), "negative");
  EXPECT_FAILS(copy_with([](Dl& x) { x.strides[0] = INT64_MAX; }), "does not fit 64 bits");
  EXPECT_FAILS(copy_with([](Dl& x) { x.byte_offset = UINT64_MAX; }), "byte offset");
  EXPECT_FAILS(copy_with([](Dl& x) { x.byte_offset = INT64_MAX; }), "byte offset");
  EXPECT_FAILS(copy_with([](Dl& x) { x.dtype = {kDLInt, 4, 8}; }), "4 bits");
  EXPECT_FAILS(copy_with([](Dl& x) { x.dtype.lanes = 0; }), "lane");
  EXPECT_FAILS(copy_with([](Dl& x) { x.dtype.code = kDLFloat; }), "out has dtype int32");
}

TEST(CRefuses, BadOptions) {
  const Dl x(tensor_of<float>({1}, {1}));
  const Dl out(tensor_of<float>({1}, {2}));
  const restride_executor idle{nullptr, 1, nullptr};
  const restride_convert no_scale{{kDLFloat, 32, 1}, nullptr, 1, nullptr, 0, 0};
  restride_options options[3] = {};
  options[0].reserved[3] = &options;
  options[1].executor = &idle;
  options[2].convert = &no_scale;
  EXPECT_FAILS(restride_copy(&x, &out, &options[0]), "reserved");
  EXPECT_FAILS(restride_copy(&x, &out, &options[1]), "run function");
  EXPECT_FAILS(restride_copy(&x, &out, &options[2]), "scale is NULL");
  EXPECT_EQ(values<float>(out.tensor), std::vector<float>{2});
}

TEST(CRefuses, AConversionThatARunWouldIgnore) {
  const Dl x(tensor_of<float>({1}, {1}));
  const Dl out(tensor_of<float>({1}, {7}));
  const float scales[] = {2, 3};
  const restride_convert doubled{{kDLFloat, 32, 1}, &scales[0], 1, nullptr, 0, 0};
  const restride_convert tripled{{kDLFloat, 32, 1}, &scales[1], 1, nullptr, 0, 0};
  restride_options options[2] = {};
  options[0].convert = &doubled;
  options[1].convert = &tripled;
  restride_plan* plans[3] = {};
  EXPECT_OK(restride_plan_copy(&x, nullptr, nullptr, &plans[0]));
  EXPECT_OK(restride_plan_copy(&x, nullptr, &options[0], &plans[1]));
  EXPECT_OK(restride_plan_join(&plans[1], 1, plans[0], nullptr, nullptr, &plans[2]));
  for (const restride_plan* plan : plans) {
    EXPECT_FAILS(restride_plan_run(plan, &x, &out, &options[1]), "a run cannot change it");
    EXPECT_FAILS(restride_plan_run_list(plan, &x, 1, &out, &options[1]), "a run cannot change it");
  }
  EXPECT_EQ(values<float>(out.tensor), std::vector<float>{7});
  EXPECT_OK(restride_plan_run(plans[1], &x, &out, &options[0]));
  EXPECT_OK(restride_plan_run(plans[2], &x, &out, &options[0]));
  EXPECT_EQ(values<float>(out.tensor), std::vector<float>{2});
  for (restride_plan* plan : plans) restride_plan_destroy(plan);
}

TEST(CRefuses, AConversionThatHasChangedSincePlanning) {
  const Dl x(tensor_of<float>({1}, {1}));
  const Dl out(tensor_of<float>({1}, {7}));
  float scale = 2;
  restride_convert convert{{kDLFloat, 32, 1}, &scale, 1, nullptr, 0, 0};
  const restride_convert same = convert;
  restride_options options{};
  options.convert = &convert;
  restride_plan* plan = nullptr;
  EXPECT_OK(restride_plan_copy(&x, nullptr, &options, &plan));
  const OwnedPlan owner(plan);
  scale = 3;
  EXPECT_FAILS(restride_plan_run(plan, &x, &out, &options), "a run cannot change it");
  scale = 2;
  convert.bias = &scale;
  convert.bias_count = 1;
  EXPECT_FAILS(restride_plan_run(plan, &x, &out, &options), "a run cannot change it");
  EXPECT_EQ(values<float>(out.tensor), std::vector<float>{7});
  options.convert = &same;
  EXPECT_OK(restride_plan_run(plan, &x, &out, &options));
  EXPECT_EQ(values<float>(out.tensor), std::vector<float>{2});
}

TEST(CRefuses, AViewThatRepeatsElementsAsOut) {
  const Dl x(iota({2, 2}));
  const Dl base(iota({3}));
  const int64_t size = 2;
  restride_view view;
  EXPECT_OK(restride_windows(&base, &size, 1, nullptr, 0, nullptr, 0, &view));
  EXPECT_FAILS(restride_copy(&x, &view.tensor, nullptr), "overlaps itself");
  EXPECT_EQ(values(base.tensor), Ints({0, 1, 2}));
}

TEST(CRefuses, BadLists) {
  const Dl x(iota({2}));
  const Dl out(iota({2, 2}));
  DLTensor xs[] = {x, x};
  const int64_t margins[] = {1, 1};
  EXPECT_FAILS(restride_stack(nullptr, 2, 0, &out, nullptr), "xs is NULL");
  EXPECT_FAILS(restride_stack(nullptr, 0, 0, &out, nullptr), "the list is empty");
  EXPECT_FAILS(restride_stack(xs, -1, 0, &out, nullptr), "xs has a negative length");
  EXPECT_FAILS(restride_pad(&x, nullptr, 1, "edge", nullptr, &out, nullptr), "margins is NULL");
  EXPECT_FAILS(restride_pad(&x, margins, 33, "edge", nullptr, &out, nullptr), "32 axes");
  EXPECT_FAILS(restride_pad(&x, margins, 1, "mirror", nullptr, &out, nullptr), "mode 'mirror'");
  xs[1].data = nullptr;
  EXPECT_FAILS(restride_stack(xs, 2, 0, &out, nullptr), "xs[1]: the data of the tensor is NULL");
  xs[1] = x;
  xs[1].dtype.code = kDLFloat;
  EXPECT_FAILS(restride_stack(xs, 2, 0, &out, nullptr), "input 1 has dtype float32");
  EXPECT_EQ(values(out.tensor), (Ints{0, 1, 2, 3}));
}

TEST(CRefuses, PlansThatDoNotJoin) {
  const Dl x(iota({2, 1}));
  const Dl out(iota({2, 2, 1}));
  const DLTensor xs[] = {x, x};
  const int64_t size = 2;
  restride_plan* stack = nullptr;
  restride_plan* copy = nullptr;
  restride_plan* sparse = nullptr;
  EXPECT_OK(restride_plan_stack(xs, 2, 0, nullptr, nullptr, &stack));
  EXPECT_OK(restride_plan_copy(&x, nullptr, nullptr, &copy));
  EXPECT_OK(restride_plan_sparse_reshape(&x, &size, 1, &size, 1, nullptr, nullptr, &sparse));
  const OwnedPlan owners[] = {OwnedPlan(stack), OwnedPlan(copy), OwnedPlan(sparse)};
  restride_plan* plan = copy;
  EXPECT_FAILS(restride_plan_join(&stack, 1, copy, nullptr, nullptr, &plan),
               "makes int32 [2, 2, 1]");
  EXPECT_EQ(plan, nullptr);
  EXPECT_FAILS(restride_plan_join(&copy, 1, stack, nullptr, nullptr, &plan), "has 2 inputs, not 1");
  EXPECT_FAILS(restride_plan_join(nullptr, 0, copy, nullptr, nullptr, &plan), "not 0");
  EXPECT_FAILS(restride_plan_join(&sparse, 1, copy, nullptr, nullptr, &plan), "no dense op");
  EXPECT_FAILS(restride_plan_join(&copy, 1, nullptr, nullptr, nullptr, &plan), "last is NULL");
  EXPECT_FAILS(restride_plan_join(&copy, 1, copy, nullptr, nullptr, nullptr), "plan is NULL");
  ASSERT_EQ(restride_plan_unstack(&x, 0, nullptr, 2, nullptr, &plan), RESTRIDE_OK);
  const OwnedPlan parts(plan);
  EXPECT_FAILS(restride_plan_join(&copy, 1, plan, nullptr, nullptr, &plan), "several results");
  EXPECT_FAILS(restride_plan_run(stack, &x, &out, nullptr), "2 inputs");
  EXPECT_FAILS(restride_plan_run_list(stack, nullptr, 0, &out, nullptr), "2 inputs");
}

// Listing the inputs first would take 56 GB.
TEST(CRefuses, AJoinOfTooManyInputsQuickly) {
  const Dl x(iota({0}));
  restride_plan* plan = nullptr;
  EXPECT_OK(restride_plan_concatenate(std::vector<DLTensor>(10000, x).data(), 10000, 0, nullptr,
                                      nullptr, &plan));
  const OwnedPlan many(plan);
  EXPECT_FAILS(
      restride_plan_join(std::vector(10000, plan).data(), 10000, plan, nullptr, nullptr, &plan),
      "join: the number of inputs exceeds");
}

TEST(CRefuses, BadPartsColoursAndOperands) {
  const Dl x(iota({2, 3}));
  const int64_t margins[] = {0, 0, 0, 0};
  restride_view views[3];
  restride_plan* plan = nullptr;
  EXPECT_FAILS(restride_unstack(&x, 1, views, 2), "there are 3 results, but count is 2");
  EXPECT_FAILS(restride_plan_unstack(&x, 1, nullptr, 2, nullptr, &plan),
               "3 results, but count is 2");
  EXPECT_FAILS(restride_split(&x, nullptr, 1, views, 2), "does not divide into 2 parts");
  EXPECT_FAILS(restride_split(&x, nullptr, 1, nullptr, 3), "view is NULL");
  EXPECT_FAILS(restride_plan_pad_colour(&x, margins, 2, nullptr, 3, nullptr, nullptr, &plan),
               "value is NULL");
  EXPECT_FAILS(restride_plan_take(&x, nullptr, 0, nullptr, nullptr, nullptr, &plan),
               "indices is NULL");
  EXPECT_FAILS(
      restride_plan_quantize(&x, {nullptr, 1}, nullptr, nullptr, 0, {}, nullptr, nullptr, &plan),
      "dtype is NULL");
  EXPECT_OK(restride_plan_split(&x, nullptr, 0, nullptr, 2, nullptr, &plan));
  EXPECT_FAILS(restride_plan_output_at(OwnedPlan(plan).get(), 2, views), "no output 2");
}

TEST(CRefuses, WhatTheCoreRefuses) {
  const Dl x(iota({2, 2}));
  const Dl out(iota({2, 1}));
  const int64_t shape[] = {2, 2};
  const int64_t flat = -1;
  restride_view view;
  EXPECT_FAILS(restride_copy(&x, &x, nullptr), "out overlaps the input");
  EXPECT_FAILS(restride_rearrange_view(&x, "a b -> b a", nullptr, 0, &view), "has to move");
  EXPECT_FAILS(restride_sparse_reshape(&x, shape, 2, &flat, 1, &out, nullptr, nullptr),
               "entry 1, [2, 3], is out of range");
}

}  // namespace
}  // namespace restride::test
