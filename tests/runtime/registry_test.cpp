#include <algorithm>

#include "support/checker.hpp"
#include "support/handle_device.hpp"
#include "support/helpers.hpp"

namespace restride::test {
namespace {

KernelArgs with_pointers(KernelArgs args, bool src_is_on_host) {
  if (!src_is_on_host) args.src = {HandleDevice::resolve(args.src), 0};
  args.dst = {HandleDevice::resolve(args.dst), 0};
  return args;
}

CopyFunction copy_by_handle(const CopyPlan& plan, const Device& /*device*/) {
  return [&plan, run = host().kernels().back().prepare_copy(plan, host())](const KernelArgs& args) {
    run(with_pointers(args, !plan.fill.empty()));
  };
}

IndexFunction index_by_handle(const IndexPlan& plan, const Device& /*device*/) {
  return [run = host().kernels().back().prepare_index(plan, host())](const KernelArgs& args) {
    return run(with_pointers(args, false));
  };
}

CopyFunction plain_copies_only(const CopyPlan& plan, const Device& device) {
  return plan.loops.empty() ? copy_by_handle(plan, device) : nullptr;
}

CopyFunction one_byte_wrong(const CopyPlan& plan, const Device& device) {
  return [run = copy_by_handle(plan, device)](const KernelArgs& args) {
    run(args);
    HandleDevice::resolve(args.dst)[1] ^= std::byte{1};
  };
}

constexpr Kernel kGeneral{"general", "anything", copy_by_handle, index_by_handle};
constexpr Kernel kPlain{"plain", "plans without loops", plain_copies_only};

}  // namespace

TEST(Registry, ADeviceThatRunsBothKindsOfPlanHasEveryOp) {
  static const HandleDevice device("complete");
  register_kernel(device, kGeneral);
  Checker checker(device, Kernels::Chosen);
  EXPECT_EQ(checker.check_random(any_op, 200), "");
  EXPECT_EQ(checker.check_random(any_float32_conversion, 50), "");
  EXPECT_EQ(checker.check_random(any_sparse_op, 50), "");

  const Tensor x = iota({2, 2}).to(device);
  EXPECT_REFUSED(copy(x, {.out = flip(x)}), "overlaps the input");
  EXPECT_REFUSED(sparse_reshape(x, {3, 3}, {9}), "entry 1, [2, 3]");
}

TEST(Registry, TheNewestKernelThatAcceptsAPlanRunsIt) {
  static const HandleDevice device("layered");
  register_kernel(device, kGeneral);
  const TensorSpec x(int8, {2, 3}, device);
  const Plan earlier = plan::copy(x);
  register_kernel(device, kPlain);
  EXPECT_EQ(list_kernels(device).at(0).name, "plain");
  EXPECT_EQ(earlier.kernels().at(0), "general");
  EXPECT_EQ(plan::copy(x).kernels().at(0), "plain");
  EXPECT_EQ(plan::copy(x, {.kernel = "general"}).kernels().at(0), "general");
  EXPECT_EQ(plan::rearrange(x, "a b -> b a").kernels().at(0), "general");
  EXPECT_REFUSED(plan::rearrange(x, "a b -> b a", {}, {.kernel = "plain"}),
                 "accepts plans without loops");
  EXPECT_REFUSED(plan::copy(x, {.kernel = "fast"}), "no kernel 'fast'; it has: plain general");
  EXPECT_REFUSED(plan::copy({int8, {0}, device}, {.kernel = "fast"}), "no kernel 'fast'");
  EXPECT_REFUSED(register_kernel(device, kPlain), "already has a kernel 'plain'");
  EXPECT_REFUSED(register_kernel(device, {"idle", "nothing"}), "no prepare function");
}

TEST(Registry, AKernelGetsTheOptionsOfEachRun) {
  static const HandleDevice device("recording");
  static KernelArgs last;
  register_kernel(device, {"recorder", "anything", [](const CopyPlan&, const Device&) {
                             return CopyFunction([](const KernelArgs& args) { last = args; });
                           }});
  const Tensor x = iota({3}).to(device);
  int stream = 0;
  const Tensor y =
      copy(slice(x, 0, 1, {}),
           {.executor = &default_executor(), .stream = &stream, .check_indices = false});
  EXPECT_EQ(last.src.offset, 4);
  EXPECT_EQ(last.executor, &default_executor());
  EXPECT_EQ(last.stream, &stream);
  EXPECT_FALSE(last.check_indices);
  plan::copy(y.spec()).run(slice(x, 0, 0, 2), y);
  EXPECT_EQ(last.stream, nullptr);
  EXPECT_TRUE(last.check_indices);
}

TEST(Registry, NothingFallsBackToAnotherDevice) {
  static const HandleDevice device("bare");
  const Tensor x = iota({2, 3}).to(device);
  EXPECT_EQ(expand_dims(permute(x, {1, 0}), 0).shape(), Dims({1, 3, 2}));
  EXPECT_REFUSED(copy(x), "no kernel on bare accepts");
}

TEST(Registry, FindsDevicesByName) {
  static const HandleDevice device("mine");
  EXPECT_EQ(&find_device("cpu"), &host());
  EXPECT_REFUSED(find_device("mine"), "there is no device 'mine'");
  register_device(device);
  EXPECT_EQ(&find_device("mine"), &device);
  const std::vector<std::string> names = list_devices();
  EXPECT_EQ(names.back(), "mine");
  for (const char* built_in : {"cpu", "cuda", "gles"}) {
    EXPECT_EQ(std::ranges::count(names, built_in), 1) << built_in;
  }
  EXPECT_REFUSED(register_device(device), "already a device");
  for (const char* name : {"cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
    EXPECT_REFUSED(find_device(name), "there is no device");
  }
}

TEST(Checker, NoticesAWrongByteAndAnUnusedKernel) {
  static const HandleDevice device("faulty");
  register_kernel(device, {"wrong", "anything", one_byte_wrong});
  register_kernel(device, kGeneral);
  Case gapped = copy_case(uint8, {4});
  gapped.output = strided({4}, {2}, 1);
  Checker checker(device);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "element [1]", checker.check(copy_case(uint8, {4})));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "a gap", checker.check(gapped));
  EXPECT_EQ(checker.never_chosen(), "wrong");
}

}  // namespace restride::test
