// What the back end asks of the CUDA runtime, as the emulator sees it.
#include <algorithm>

#include "emulator/emulator.hpp"
#include "gpu_fixture.hpp"
#include "restride/restride.hpp"
#include "runtime/host_memory.hpp"
#include "support/helpers.hpp"

namespace restride::test {
namespace {

using emulator::state;

class CudaCalls : public testing::Test {
 protected:
  void SetUp() override { state() = {}; }
  void TearDown() override { state() = {}; }

  cudaStream_t stream() { return reinterpret_cast<cudaStream_t>(this); }

  static Tensor some_indices() {
    const int64_t indices[] = {1, 2, 3, 5};
    return Tensor::borrow(indices, {2, 2}).to(find_device("cuda"));
  }
};

TEST_F(CudaCalls, ADenseOpIsOneLaunchOnTheCallersStreamAndTheTensorsGpu) {
  const Device& second = find_device("cuda:1");
  const Tensor x = Tensor::empty(uint8, {1, 12, 8, 8}, second);
  const Tensor out = Tensor::empty(float32, {1, 3, 16, 16}, second);
  state() = {};
  const Convert convert{float32, std::vector<float>(12, 2.0F), {1.0F}, 1};
  pixel_shuffle(x, 2, {.out = out, .convert = convert, .stream = stream()});
  EXPECT_EQ(state().launches, 1);
  EXPECT_EQ(state().launch_stream, stream());
  EXPECT_EQ(state().launch_device, 1);
  EXPECT_EQ(state().current_device, 0);
  EXPECT_EQ(state().allocations + state().transfers + state().waits, 0);
}

TEST_F(CudaCalls, WorkOnAnotherGpuStartsNoContextOnTheFirst) {
  {
    const int64_t indices[] = {1, 2, 3, 5};
    const Tensor x = Tensor::borrow(indices, {2, 2}).to(find_device("cuda:1"));
    sparse_reshape(copy(x), {4, 6}, {24}, {.stream = stream()}).indices.to(host());
  }
  EXPECT_EQ(state().started_contexts, 0b10U);
}

// The launches of one run, which must do nothing else. Only a few blocks of each are carried out.
int count_launches(const Plan& plan) {
  std::vector<Tensor> xs;
  for (const TensorSpec& x : plan.inputs()) {
    xs.push_back(Tensor::empty(x.dtype(), x.shape(), x.device()));
  }
  const Tensor out = Tensor::empty(plan.output().dtype(), plan.output().shape(), xs[0].device());
  state() = {.sampled_blocks = 4};
  plan.run(xs, out);
  EXPECT_EQ(state().allocations + state().transfers + state().waits, 0);
  return std::exchange(state(), {}).launches;
}

TEST_F(CudaCalls, SmallBoxesShareALaunch) {
  const TensorSpec x(float32, {1, 6, 6, 3}, find_device("cuda"));
  const Plan padded = plan::space_to_batch(x, {2, 2}, {{1, 1}, {1, 1}}, 7);
  EXPECT_GT(padded.kernels().size(), 4U);
  EXPECT_EQ(count_launches(padded), 1);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "\n1 launch\n", padded.explain());
}

TEST_F(CudaCalls, AStackOfImagesIsOneLaunchOrAFew) {
  const TensorSpec image(uint8, {240, 250, 3}, find_device("cuda"));
  const auto batch = [&](size_t count, int64_t margin) {
    return plan::fuse(std::vector(count, image), [&](std::vector<Tensor> xs) {
      for (Tensor& x : xs) x = pad(slice(x, 1, 9, 233), {{margin, 0}, {0, margin}, {0, 0}});
      const Convert normalise{float32, {1, 2, 3}, {}, 3};
      return rearrange(xs, "b h w c -> b c h w", {}, {.convert = normalise});
    });
  };
  EXPECT_EQ(count_launches(batch(64, 0)), 1);
  EXPECT_EQ(count_launches(batch(64, 4)), 2);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "\n2 launches\n", batch(64, 4).explain());
}

TEST_F(CudaCalls, PlanesBecomePixelsInOneLaunch) {
  const TensorSpec plane(uint8, {2000, 3000}, find_device("cuda"));
  EXPECT_EQ(count_launches(plan::stack(std::vector(3, plane), -1)), 1);
}

TEST_F(CudaCalls, ALargeBoxHasItsOwnLaunchIfItNeedsTiles) {
  const TensorSpec x(float32, {1000, 1000}, find_device("cuda"));
  const Margins margins{{4, 4}, {4, 4}};
  EXPECT_EQ(count_launches(plan::pad(x, margins)), 1);
  const Plan turned = plan::fuse(x, [&](const Tensor& y) {
    return pad(permute(y, {1, 0}), margins);
  });
  EXPECT_EQ(std::ranges::count(turned.kernels(), "tile"), 1);
  EXPECT_EQ(count_launches(turned), 2);
}

TEST_F(CudaCalls, BoxesInFloatsAndInDoublesTakeALaunchEach) {
  std::vector<TensorSpec> xs;
  xs.reserve(64);
  for (int i = 0; i < 64; ++i)
    xs.emplace_back(i % 2 == 0 ? float64 : uint8, Dims{99}, find_device("cuda"));
  const Plan joined = plan::fuse(xs, [](std::vector<Tensor> parts) {
    for (Tensor& part : parts) part = copy(part, {.convert = Convert{float32}});
    return concatenate(parts, 0);
  });
  EXPECT_EQ(count_launches(joined), 2);
}

TEST_F(CudaCalls, ForcedTilesTakeEvenSmallBoxes) {
  const std::vector numbers(3, TensorSpec(uint8, {}, find_device("cuda")));
  EXPECT_EQ(count_launches(plan::stack(numbers, 0, {.kernel = "tile"})), 3);
  const std::vector images(5, TensorSpec(uint8, {8, 8}, find_device("cuda")));
  EXPECT_EQ(count_launches(plan::stack(images, 0, {.kernel = "tile"})), 5);
}

// A second conversion takes a second pass. 200 becomes 127, and then 254.
class TwoPasses {
 public:
  explicit TwoPasses(const char* device)
      : x_(tensor_of<uint8_t>({2}, {1, 200}).to(find_device(device))),
        out_(Tensor::empty(int32, {2}, x_.device())),
        plan_(plan::fuse(x_.spec(), [](const Tensor& x) {
          return copy(copy(x, {.convert = Convert{int8}}), {.convert = Convert{int32, {2}}});
        })) {}

  void run(const RunOptions& options) const { plan_.run(x_, out_, options); }
  Ints result() const { return values(out_); }

 private:
  Tensor x_;
  Tensor out_;
  Plan plan_;
};

TEST_F(CudaCalls, TemporariesComeFromAPoolInTheStreamsOrderAndCanBeCaptured) {
  const TwoPasses passes("cuda:0");
  state() = {.capturing_stream = stream()};
  passes.run({.stream = stream()});
  EXPECT_EQ(state().launches, 2);
  EXPECT_EQ(state().allocations + state().transfers + state().waits, 0);
  EXPECT_EQ(state().pool_allocations, 1);
  EXPECT_EQ(state().pool_threshold, cache_bound());
  EXPECT_TRUE(state().pooled.empty());
  EXPECT_EQ(state().capture_mode, cudaStreamCaptureModeGlobal);
  EXPECT_EQ(passes.result(), Ints({2, 254}));
}

TEST_F(CudaCalls, AGpuWithoutPoolsStillHasTemporaries) {
  const TwoPasses passes("cuda:1");
  passes.run({.stream = stream()});
  EXPECT_EQ(passes.result(), Ints({2, 254}));
}

TEST_F(CudaCalls, TheCallerMaySupplyTemporaries) {
  const TwoPasses passes("cuda:0");
  const Tensor spare = Tensor::empty(uint8, {2}, find_device("cuda:0"));
  state() = {};
  passes.run({.allocate_temporary = [&](int64_t) { return spare.owner(); }});
  EXPECT_EQ(state().allocations + state().pool_allocations, 0);
  EXPECT_EQ(passes.result(), Ints({2, 254}));
  EXPECT_EQ(values<uint8_t>(spare), std::vector<uint8_t>({1, 127}));
  EXPECT_THROW(passes.run({.allocate_temporary = [](int64_t) { return nullptr; }}), OutOfMemory);
}

TEST_F(CudaCalls, DevicesDoNotMix) {
  const Tensor x = Tensor::empty(uint8, {4}, find_device("cuda:0"));
  EXPECT_ERROR(copy(x, {.out = Tensor::empty(uint8, {4}, find_device("cuda:1"))}), "cuda:1");
  EXPECT_ERROR(copy(x, {.out = Tensor::empty(uint8, {4})}), "cpu");
  EXPECT_EQ(state().launches + state().transfers, 0);
}

TEST_F(CudaCalls, AFailedLaunchIsAnErrorAndRestoresTheCurrentGpu) {
  const Tensor x = Tensor::empty(uint8, {4}, find_device("cuda:1"));
  state().next_launch_status = cudaErrorInvalidConfiguration;
  EXPECT_ERROR(copy(x), "CUDA could not launch a kernel: invalid configuration");
  EXPECT_EQ(state().current_device, 0);
}

TEST_F(CudaCalls, AFailedAllocationIsAnError) {
  EXPECT_ERROR(Tensor::empty(uint8, {5000000000}, find_device("cuda")),
               "allocate 5000000000 bytes on cuda:0: out of memory");
  EXPECT_THROW(Tensor::empty(uint8, {5000000000}, find_device("cuda")), OutOfMemory);
}

TEST_F(CudaCalls, AMissingOrOldGpuIsRefused) {
  EXPECT_ERROR(find_device("cuda:3"), "there is no GPU number 3: CUDA sees 3");
  EXPECT_ERROR(find_device("cuda:2"), "older than sm_80");
}

TEST_F(CudaCalls, OnlyTheRangeCheckWaits) {
  const Tensor indices = some_indices();
  const Tensor out = sparse_reshape(indices, {4, 6}, {24}).indices;
  state() = {};
  sparse_reshape(indices, {4, 6}, {24}, {.out = out, .check_indices = false});
  EXPECT_EQ(state().transfers + state().waits, 0);
  sparse_reshape(indices, {4, 6}, {24}, {.out = out});
  EXPECT_EQ(state().waits, 1);
  EXPECT_EQ(state().launches, 3);  // The check has its own, so that a bad index leaves `out`.
  EXPECT_EQ(state().allocations, 0);
}

TEST_F(CudaCalls, TheRangeCheckRefusesACaptureWithoutSpoilingIt) {
  const Tensor indices = some_indices();
  const Tensor out = Tensor::empty(int64, {2, 1}, indices.device());
  state() = {.capturing_stream = stream()};
  EXPECT_ERROR(sparse_reshape(indices, {4, 6}, {24}, {.out = out, .stream = stream()}),
               "turn check_indices off");
  EXPECT_EQ(state().launches + state().allocations + state().waits, 0);
}

TEST_F(CudaCalls, ATakeWaitsOnlyToCheckIndicesThatAreOnTheGpu) {
  const Tensor x = iota({6, 8}).to(find_device("cuda"));
  const Tensor indices = some_indices();
  const Tensor on_host = indices.to(host());
  const Tensor out = take(x, indices);
  const auto launches_in_a_capture = [&](const Tensor& given, const std::optional<Scalar>& fill,
                                         bool checks) {
    state() = {.capturing_stream = stream()};
    take(x, given, 0, fill, {.out = out, .stream = stream(), .check_indices = checks});
    EXPECT_EQ(state().allocations + state().transfers + state().waits, 0);
    EXPECT_TRUE(state().pooled.empty());
    return state().launches;
  };
  EXPECT_EQ(launches_in_a_capture(indices, {}, false), 2);
  EXPECT_EQ(launches_in_a_capture(on_host, {}, true), 2);
  EXPECT_EQ(launches_in_a_capture(indices, 0, true), 2);
  EXPECT_ERROR(launches_in_a_capture(indices, {}, true), "turn check_indices off");
  state() = {};
  take(x, indices, 0, {}, {.out = out});
  EXPECT_EQ(state().launches, 3);
  EXPECT_EQ(state().waits, 1);
}

// A registration lasts, so this kernel takes only rows of a length that no other test has.
TEST_F(CudaCalls, ARegisteredKernelGetsRunsOfIndicesThatLieOnTheGpu) {
  const Device& gpu = find_device("cuda:1");
  const auto prepare = [](const CopyPlan& plan, const Device& device) {
    const std::vector<Kernel> all = list_kernels(device);
    const auto general =
        std::find_if(all.begin(), all.end(), [](Kernel k) { return k.name == "general"; });
    return plan.element_bytes == 4 * 1009 ? general->prepare_copy(plan, device) : CopyFunction();
  };
  register_kernel(gpu, {"rows", "rows of 1009 numbers", prepare});
  const Tensor indices = tensor_of<int32_t>({3}, {2, -3, 2});
  for (const Tensor& x : {iota({3, 1009}), iota({3, 2})}) {
    EXPECT_EQ(values(take(x.to(gpu), indices.to(gpu))), values(take(x, indices)));
  }
}

TEST_F(CudaCalls, ScalesAreReadWhereTheyLie) {
  const Device& gpu = find_device("cuda");
  const TensorSpec scales(float32, {56, 17}, gpu);
  const Plan whole =
      plan::dequantize({float8_e4m3fn, {7168, 2176}, gpu}, scales, bfloat16, {128, 128});
  EXPECT_EQ(whole.kernels().at(0), "tile");
  EXPECT_EQ(count_launches(whole), 1);
  EXPECT_EQ(count_launches(
                plan::quantize({float32, {7168, 2112}, gpu}, scales, int8, {128, 128}, scales)),
            2);
}

// The GPUs are found once, so each of these needs a process that has not looked yet.
TEST(CudaDriverDeathTest, AMissingOrOldDriverIsNamed) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto report = [](int driver_version) {
    state().driver_version = driver_version;
    std::fputs(error_of([] { find_device("cuda"); }).c_str(), stderr);
    std::_Exit(0);
  };
  EXPECT_EXIT(report(0), testing::ExitedWithCode(0), "no NVIDIA driver is installed");
  EXPECT_EXIT(report(11040), testing::ExitedWithCode(0), "driver supports CUDA 11.4");
}

}  // namespace
}  // namespace restride::test
