// What only a real GPU can show, and what a CUDA build does where there is none.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <numeric>

#include "gpu_fixture.hpp"
#include "restride/restride.hpp"

namespace restride::test {
namespace {

using CudaGpu = OnGpu;

TEST_F(CudaGpu, AGraphOutlivesThePlanThatItCaptured) {
  std::vector<uint8_t> pixels(64 * 3);
  const Tensor x = Tensor::borrow(pixels.data(), {64, 3}).to(gpu());
  const Tensor out = Tensor::empty(float32, {3, 64}, gpu());
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  rearrange(x, "n c -> c n", {},
            {.out = out, .convert = Convert{float32, {1, 2, 3}, {}, 1}, .stream = stream});
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  size_t nodes = 0;
  ASSERT_EQ(cudaGraphGetNodes(graph, nullptr, &nodes), cudaSuccess);
  EXPECT_EQ(nodes, 1);

  std::iota(pixels.begin(), pixels.end(), 0);
  gpu().upload(pixels.data(), x.address(), std::ssize(pixels), stream);
  cudaGraphExec_t replay = nullptr;
  ASSERT_EQ(cudaGraphInstantiateWithFlags(&replay, graph, 0), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(replay, stream), cudaSuccess);
  const Tensor planes = out.to(host(), stream);
  for (int i = 0; i < 64 * 3; ++i)
    EXPECT_EQ(planes.data<float>()[i % 3 * 64 + i / 3], i * (i % 3 + 1));
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

TEST_F(CudaGpu, AGraphOwnsTheTemporariesOfTwoPasses) {
  const uint8_t bytes[] = {1, 200};
  const Tensor x = Tensor::borrow(bytes, {2}).to(gpu());
  const Tensor out = Tensor::empty(int32, {2}, gpu());
  const Plan plan = plan::fuse(x.spec(), [](const Tensor& y) {
    return copy(copy(y, {.convert = Convert{int8}}), {.convert = Convert{int32, {2}}});
  });
  ASSERT_EQ(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal), cudaSuccess);
  plan.run(x, out, {.stream = cudaStreamPerThread});
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(cudaStreamPerThread, &graph), cudaSuccess);
  cudaGraphExec_t replay = nullptr;
  ASSERT_EQ(cudaGraphInstantiateWithFlags(&replay, graph, 0), cudaSuccess);
  for (int i = 0; i < 2; ++i) ASSERT_EQ(cudaGraphLaunch(replay, cudaStreamPerThread), cudaSuccess);
  EXPECT_EQ(out.to(host(), cudaStreamPerThread).data<int32_t>()[1], 254);
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

// Needs 10 GB on the GPU and 15 GB on the host.
TEST_F(CudaGpu, HugeTranspose) {
  const Tensor x = Tensor::empty(uint8, {70001, 70003});
  const int64_t count = x.spec().element_count();
  auto* bytes = x.data<uint8_t>();
  for (int64_t i = 0; i < count; ++i) bytes[i] = i % 251;
  const Tensor expected = rearrange(x, "r c -> c r");
  for (const std::string_view kernel : {"tile", "general"}) {
    const Tensor result = rearrange(x.to(gpu()), "r c -> c r", {}, {.kernel = kernel}).to(host());
    const auto* first = result.data<uint8_t>();
    EXPECT_TRUE(std::equal(first, first + count, expected.data<uint8_t>())) << kernel;
  }
}

TEST(CudaBuild, RunsOnTheCpuAndSaysWhyAGpuIsUnavailable) {
  const int numbers[] = {1, 2, 3, 4};
  EXPECT_EQ(rearrange(Tensor::borrow(numbers, {2, 2}), "r c -> c r").data<int>()[1], 3);
  int driver = 0;
  ASSERT_EQ(cudaDriverGetVersion(&driver), cudaSuccess);
  EXPECT_ERROR(find_device("cuda:9999"), driver == 0 ? "no NVIDIA driver is installed" : "CUDA");
}

}  // namespace
}  // namespace restride::test
