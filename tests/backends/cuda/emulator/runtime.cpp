// The functions of the CUDA runtime that the back end calls.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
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

// The second has no memory pools, and the last is too old for the kernels.
constexpr int kMajorVersions[] = {9, 8, 7};
constexpr size_t kMemoryBytes = size_t{1} << 30;

std::string last_fault;

bool is_valid(const dim3& grid, const dim3& block, size_t shared_bytes) {
  return grid.x >= 1 && grid.x <= INT32_MAX && block.x >= 1 && block.x <= 1024 &&
         grid.y * grid.z * block.y * block.z == 1 && shared_bytes <= 48 << 10;
}

// A context is the address of its GPU's number.
int context_numbers[] = {0, 1, 2};

CUresult get_device(CUdevice* device, int index) {
  *device = index;
  return CUDA_SUCCESS;
}

CUresult retain_context(CUcontext* context, CUdevice device) {
  *context = reinterpret_cast<CUcontext>(&context_numbers[device]);
  return CUDA_SUCCESS;
}

CUresult push_context(CUcontext context) {
  state().covered_devices.push_back(
      std::exchange(state().current_device, *reinterpret_cast<int*>(context)));
  return CUDA_SUCCESS;
}

CUresult pop_context(CUcontext* /*context*/) {
  state().current_device = state().covered_devices.back();
  state().covered_devices.pop_back();
  return CUDA_SUCCESS;
}

void* driver_function(const char* name) {
  const std::map<std::string, void*> functions{
      {"cuDeviceGet", reinterpret_cast<void*>(get_device)},
      {"cuDevicePrimaryCtxRetain", reinterpret_cast<void*>(retain_context)},
      {"cuCtxPushCurrent", reinterpret_cast<void*>(push_context)},
      {"cuCtxPopCurrent", reinterpret_cast<void*>(pop_context)}};
  return functions.at(name);
}

// The runtime starts a context on the current GPU for any call that does work.
void use_current_device() { state().started_contexts |= 1U << state().current_device; }

// A call that a graph would not replay is an error during a capture, unless the thread allows it.
bool spoils_capture() {
  return state().capturing_stream != nullptr &&
         state().capture_mode != cudaStreamCaptureModeRelaxed;
}

cudaError_t allocate_bytes(void** memory, size_t bytes) {
  use_current_device();
  const bool fits = bytes <= kMemoryBytes && posix_memalign(memory, 256, bytes) == 0;
  return fits ? cudaSuccess : cudaErrorMemoryAllocation;
}

// The first GPU's pool is the address of this.
uint64_t release_threshold = 0;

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
  properties->memoryPoolsSupported = device == 0 ? 1 : 0;
  properties->totalGlobalMem = kMemoryBytes;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = state().current_device;
  return cudaSuccess;
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned /*version*/, unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*result*/) {
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* /*result*/) {
#endif
  *function = driver_function(name);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  ++state().allocations;
  return spoils_capture() ? cudaErrorStreamCaptureUnsupported : allocate_bytes(memory, bytes);
}

cudaError_t cudaFree(void* memory) {
  use_current_device();
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, state().capture_mode);
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  use_current_device();
  if (spoils_capture()) return cudaErrorStreamCaptureUnsupported;
  if (properties->location.id != 0) return cudaErrorNotSupported;
  *pool = reinterpret_cast<cudaMemPool_t>(&release_threshold);
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  if (attribute != cudaMemPoolAttrReleaseThreshold) return cudaErrorInvalidValue;
  std::memcpy(pool, value, sizeof(uint64_t));
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  ++state().pool_allocations;
  state().pool_threshold = *reinterpret_cast<uint64_t*>(pool);
  const cudaError_t status = allocate_bytes(memory, bytes);
  if (status == cudaSuccess) state().pooled[*memory] = stream;
  return status;
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  if (state().pooled.at(memory) != stream) return cudaErrorInvalidValue;
  state().pooled.erase(memory);
  return cudaFree(memory);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  use_current_device();
  ++state().transfers;
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  ++state().waits;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  use_current_device();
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
  use_current_device();
  ++state().launches;
  state().launch_device = state().current_device;
  state().launch_stream = stream;
  const auto& thread = *static_cast<const restride::emulator::Thread*>(kernel);
  last_fault = restride::emulator::run_grid(thread, grid.x, block.x, shared_bytes);
  return last_fault.empty() ? cudaSuccess : cudaErrorLaunchFailure;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
