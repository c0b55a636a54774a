// All that the kernels ask of the GPU. The tests put a header of their own in this one's place, to
// run the same kernels on the host; so a kernel touches memory through these functions only.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstddef>
#include <cstdint>

#include "backends/cuda/runtime.hpp"

// The threads of a block, and perhaps how many blocks a multiprocessor must have registers for.
#define RESTRIDE_KERNEL(...) __global__ __launch_bounds__(__VA_ARGS__)
#define RESTRIDE_UNROLL _Pragma("unroll")
#define RESTRIDE_NO_UNROLL _Pragma("unroll 1")

namespace restride::cuda {

inline constexpr int kArchitectures[] = {__CUDA_ARCH_LIST__};

__device__ inline uint32_t thread_index() { return threadIdx.x; }
__device__ inline uint32_t block_index() { return blockIdx.x; }
__device__ inline void barrier() { __syncthreads(); }
__device__ inline bool barrier_or(bool vote) { return __syncthreads_or(vote) != 0; }

// Loads go through the read-only cache, since no copy writes a byte that it reads.
template <class T>
__device__ T load(const std::byte* address) {
  return __ldg(reinterpret_cast<const T*>(address));
}

// For a part of a __grid_constant__ argument that differs from thread to thread. Through the
// constant cache a warp would take a turn for each address, so this hides where it comes from.
__device__ inline const std::byte* generic_address(const std::byte* argument) {
  asm("" : "+l"(argument));
  return argument;
}

// From a tensor, or from such an address.
template <class T>
__device__ T load_generic(const std::byte* address) {
  return *reinterpret_cast<const T*>(address);
}

template <class T>
__device__ void store(std::byte* address, T value) {
  *reinterpret_cast<T*>(address) = value;
}

__device__ inline void store_minimum(std::byte* address, uint64_t value) {
  atomicMin(reinterpret_cast<unsigned long long*>(address), value);
}

// Where the block's shared memory starts, at a multiple of 128. All threads must call it. The
// shuffle keeps it in a register: for sm_90, ptxas would work it out anew for each access.
__device__ inline int shared_start() {
  extern __shared__ __align__(128) std::byte memory[];
  return __shfl_sync(UINT32_MAX, static_cast<int>(__cvta_generic_to_shared(memory)), 0);
}

__device__ inline void* shared_pointer(int address) {
  return __cvta_shared_to_generic(static_cast<uint32_t>(address));
}

template <class T>
__device__ T load_shared(int address) {
  return *static_cast<const T*>(shared_pointer(address));
}

template <class T>
__device__ void store_shared(int address, T value) {
  *static_cast<T*>(shared_pointer(address)) = value;
}

// Copies 4, 8 or 16 bytes to shared memory without holding a register while they travel.
template <int kBytes>
__device__ void start_copy_to_shared(int to, const std::byte* from) {
  __pipeline_memcpy_async(shared_pointer(to), from, kBytes);
}

__device__ inline void finish_copies_to_shared() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

// Rounds half to even, and saturates. NaN gives 0.
__device__ inline int nearest_int(float x) { return __float2int_rn(x); }

// nvcc never fuses these two, whatever its flags.
__device__ inline float multiply_then_add(float x, float scale, float bias) {
  return __fadd_rn(__fmul_rn(x, scale), bias);
}
__device__ inline double multiply_then_add(double x, double scale, double bias) {
  return __dadd_rn(__dmul_rn(x, scale), bias);
}

template <class... Arguments>
void launch(void (*kernel)(Arguments...), const Grid& grid, const Queue& queue,
            const Arguments&... arguments) {
  void* pointers[] = {const_cast<Arguments*>(&arguments)...};
  launch_kernel(reinterpret_cast<const void*>(kernel), grid, queue, pointers);
}

}  // namespace restride::cuda
