// All that the kernels ask of the GPU. The tests put a header of their own in this one's place, to
// run the same kernels on the host; so a kernel touches memory through these functions only.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstddef>
#include <cstdint>

#include "backends/cuda/runtime.hpp"

#define RESTRIDE_KERNEL(threads) __global__ __launch_bounds__(threads)
#define RESTRIDE_UNROLL _Pragma("unroll")
#define RESTRIDE_NO_UNROLL _Pragma("unroll 1")

namespace restride::cuda {

inline constexpr int kArchitectures[] = {__CUDA_ARCH_LIST__};

__device__ inline uint32_t thread_index() { return threadIdx.x; }
__device__ inline uint32_t block_index() { return blockIdx.x; }
__device__ inline void barrier() { __syncthreads(); }

// Loads go through the read-only cache, since no copy writes a byte that it reads.
template <class T>
__device__ T load(const std::byte* address) {
  return __ldg(reinterpret_cast<const T*>(address));
}

// Reads a part of a __grid_constant__ argument that differs from thread to thread. Through the
// constant cache a warp would take a turn for each address. Hiding where the pointer comes from
// makes this an ordinary load.
template <class T>
__device__ T load_argument(const T& part) {
  const T* address = &part;
  asm("" : "+l"(address));
  return *address;
}

template <class T>
__device__ void store(std::byte* address, T value) {
  *reinterpret_cast<T*>(address) = value;
}

__device__ inline void store_minimum(std::byte* address, uint64_t value) {
  atomicMin(reinterpret_cast<unsigned long long*>(address), value);
}

__device__ inline std::byte* shared_memory() {
  extern __shared__ __align__(128) std::byte memory[];
  return memory;
}

template <class T>
__device__ T load_shared(int offset) {
  return *reinterpret_cast<const T*>(shared_memory() + offset);
}

template <class T>
__device__ void store_shared(int offset, T value) {
  *reinterpret_cast<T*>(shared_memory() + offset) = value;
}

// Copies 4, 8 or 16 bytes to shared memory without holding a register while they travel.
template <int kBytes>
__device__ void start_copy_to_shared(int offset, const std::byte* address) {
  __pipeline_memcpy_async(shared_memory() + offset, address, kBytes);
}

__device__ inline void finish_copies_to_shared() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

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
