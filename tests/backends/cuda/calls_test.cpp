// What the back end asks of the CUDA runtime, as the emulator sees it.
#include "emulator/emulator.hpp"
#include "gpu_fixture.hpp"
#include "restride/restride.hpp"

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

TEST_F(CudaCalls, PaddingIsOneLaunchForEachCopy) {
  const Tensor x = Tensor::empty(float32, {1, 6, 6, 3}, find_device("cuda"));
  const Plan padded = plan::space_to_batch(x.spec(), {2, 2}, {{1, 1}, {1, 1}}, 7);
  const Tensor out = Tensor::empty(float32, padded.output().shape(), x.device());
  state() = {};
  padded.run(x, out);
  EXPECT_GT(state().launches, 1);
  EXPECT_EQ(state().launches, std::ssize(padded.kernels()));
  EXPECT_EQ(state().allocations + state().transfers + state().waits, 0);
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
  EXPECT_EQ(state().launches, 2);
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
