#include "backends/cuda/runtime.hpp"

#include "base/check.hpp"

namespace restride::cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or a caller who shares this runtime would meet the error again.
  const std::string message = text("CUDA could not {}: {} ({})", action, cudaGetErrorString(status),
                                   cudaGetErrorName(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw Error(message);
}

DeviceScope::DeviceScope(int index) : index_(index) {
  check(cudaGetDevice(&previous_), "find the current GPU");
  if (previous_ != index_) check(cudaSetDevice(index_), "select the tensor's GPU");
}

DeviceScope::~DeviceScope() {
  if (previous_ != index_) cudaSetDevice(previous_);
}

void launch_kernel(const void* kernel, const Grid& grid, const Queue& queue, void** arguments) {
  if (grid.blocks > kMaxBlocks) {
    fail("the work needs {} blocks, and CUDA's limit is {}", grid.blocks, kMaxBlocks);
  }
  const DeviceScope scope(queue.device);
  check(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(grid.blocks)), dim3(grid.threads),
                         arguments, grid.shared_bytes, static_cast<cudaStream_t>(queue.stream)),
        "launch a kernel");
}

}  // namespace restride::cuda
