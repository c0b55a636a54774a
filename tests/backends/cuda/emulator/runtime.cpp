// The functions of the CUDA runtime that the back end calls.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "emulator/emulator.hpp"
#include "emulator/grid.hpp"

restride::emulator::State& restride::emulator::state() {
  static State instance;
  return instance;
}

namespace {

using restride::emulator::state;

// The last is too old for the kernels.
constexpr int kMajorVersions[] = {9, 8, 7};
constexpr size_t kMemoryBytes = size_t{1} << 30;

std::string last_fault;

bool is_valid(const dim3& grid, const dim3& block, size_t shared_bytes) {
  return grid.x >= 1 && grid.x <= INT32_MAX && block.x >= 1 && block.x <= 1024 &&
         grid.y * grid.z * block.y * block.z == 1 && shared_bytes <= 48 << 10;
}

}  // namespace

// The toolkit's header names the parameters in its own style.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

const char* cudaGetErrorName(cudaError_t /*error*/) { return "emulated"; }

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorLaunchFailure) return last_fault.c_str();
  if (error == cudaErrorMemoryAllocation) return "out of memory";
  return error == cudaErrorInvalidConfiguration ? "invalid configuration" : "another error";
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = state().driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = std::size(kMajorVersions);
  return state().driver_version < CUDART_VERSION ? cudaErrorInsufficientDriver : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  std::snprintf(properties->name, sizeof(properties->name), "Emulator");
  properties->major = kMajorVersions[device];
  properties->totalGlobalMem = kMemoryBytes;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = state().current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  state().current_device = device;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  ++state().allocations;
  if (bytes > kMemoryBytes || posix_memalign(memory, 256, bytes) != 0) {
    return cudaErrorMemoryAllocation;
  }
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  ++state().transfers;
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  ++state().waits;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const bool capturing = stream == state().capturing_stream;
  *status = capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** /*arguments*/,
                             size_t shared_bytes, cudaStream_t stream) {
  if (state().next_launch_status != cudaSuccess) {
    return std::exchange(state().next_launch_status, cudaSuccess);
  }
  if (!is_valid(grid, block, shared_bytes)) return cudaErrorInvalidConfiguration;
  ++state().launches;
  state().launch_device = state().current_device;
  state().launch_stream = stream;
  const auto& thread = *static_cast<const restride::emulator::Thread*>(kernel);
  last_fault = restride::emulator::run_grid(thread, grid.x, block.x, shared_bytes);
  return last_fault.empty() ? cudaSuccess : cudaErrorLaunchFailure;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
