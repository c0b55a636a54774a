// Calling the CUDA runtime: its errors, and its notion of a current device.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace restride::cuda {

// Throws an Error that reads "CUDA could not <action>: <cause>", unless the call succeeded.
void check(cudaError_t status, const char* action);

// Makes a GPU the thread's current one, and gives the caller's back afterwards. cudaSetDevice would
// start a context on the GPU that it goes back to, so this uses the driver's stack of contexts.
class DeviceScope {
 public:
  explicit DeviceScope(int index);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  bool has_pushed_ = false;
};

// Where a launch goes.
struct Queue {
  int device = 0;
  void* stream = nullptr;
};

// Every grid has one dimension, the only one that may exceed 65535 blocks.
struct Grid {
  int64_t blocks = 1;
  int threads = 1;
  int shared_bytes = 0;
};

inline constexpr int kWarpThreads = 32;
inline constexpr int64_t kMaxBlocks = INT32_MAX;

void launch_kernel(const void* kernel, const Grid& grid, const Queue& queue, void** arguments);

}  // namespace restride::cuda
