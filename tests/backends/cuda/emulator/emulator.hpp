// Pretend GPUs, on which the back end's own source runs with its real launch geometry.
//
// This folder stands in for the CUDA runtime and for backends/cuda/hardware.cuh. A launch fails,
// as a CUDA error that names the fault, if a kernel makes an unaligned access, writes a byte twice,
// or uses shared memory out of bounds, before it is written, or in a race with another thread.
// AddressSanitizer watches the bounds of global memory.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "emulator/traffic.hpp"

namespace restride::emulator {

// What the tests can set, and what they can see of the calls that were made.
struct State {
  int driver_version = CUDART_VERSION;
  cudaError_t next_launch_status = cudaSuccess;
  cudaStream_t capturing_stream = nullptr;
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  // If not 0, only about so many blocks of a grid run, from the first to the last.
  int sampled_blocks = 0;
  Traffic* traffic = nullptr;
  std::vector<std::byte*>* stored_bytes = nullptr;

  int current_device = 0;
  std::vector<int> covered_devices = {};  // Those that a pushed context has put aside.
  unsigned started_contexts = 0;          // One bit for each GPU.
  int launches = 0;
  int allocations = 0;  // By cudaMalloc.
  // What has come from a pool and is not yet freed, with its stream.
  std::map<void*, cudaStream_t> pooled = {};
  int pool_allocations = 0;
  uint64_t pool_threshold = 0;  // Of the pool that was used last.
  int transfers = 0;
  int waits = 0;
  int launch_device = -1;
  cudaStream_t launch_stream = nullptr;
};

State& state();

// What a thread runs. cudaLaunchKernel takes the address of one in place of a kernel's.
using Thread = std::function<void()>;

}  // namespace restride::emulator
