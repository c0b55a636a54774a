// Takes the place of the back end's header of this name, by coming first in the include path.
#pragma once

#include <algorithm>
#include <cstring>

#include "backends/cuda/runtime.hpp"
#include "base/rounding.hpp"
#include "emulator/grid.hpp"

#define RESTRIDE_KERNEL(...)
#define RESTRIDE_UNROLL
#define RESTRIDE_NO_UNROLL
#undef __grid_constant__
#define __grid_constant__

namespace restride::cuda {

inline constexpr int kArchitectures[] = {800};

using emulator::barrier;
using emulator::barrier_or;
using emulator::block_index;
using emulator::thread_index;

template <class T>
T load(const std::byte* address) {
  emulator::note_load(address, sizeof(T));
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

inline const std::byte* generic_address(const std::byte* argument) { return argument; }

template <class T>
T load_generic(const std::byte* address) {
  return load<T>(address);
}

template <class T>
void store(std::byte* address, T value) {
  emulator::note_store(address, sizeof(T));
  std::memcpy(address, &value, sizeof(T));
}

inline void store_minimum(std::byte* address, uint64_t value) {
  value = std::min(value, load<uint64_t>(address));
  std::memcpy(address, &value, sizeof(value));
}

// Not 0, so that a kernel which forgets it is found out.
inline constexpr int kSharedStart = 1024;

inline int shared_start() { return kSharedStart; }

template <class T>
T load_shared(int address) {
  T value{};
  emulator::read_shared(address - kSharedStart, &value, sizeof(T));
  return value;
}

template <class T>
void store_shared(int address, T value) {
  emulator::write_shared(address - kSharedStart, &value, sizeof(T));
}

template <int kBytes>
void start_copy_to_shared(int to, const std::byte* from) {
  struct Bytes {
    std::byte at[kBytes];
  };
  emulator::note_copy_started();
  store_shared(to, load<Bytes>(from));
}

inline void finish_copies_to_shared() { emulator::note_copies_finished(); }

inline int nearest_int(float x) { return saturate<int>(x); }

template <class T>
T multiply_then_add(T x, T scale, T bias) {
  return x * scale + bias;
}

template <class... Arguments>
void launch(void (*kernel)(Arguments...), const Grid& grid, const Queue& queue,
            const Arguments&... arguments) {
  const emulator::Thread thread = [&] { kernel(arguments...); };
  launch_kernel(&thread, grid, queue, nullptr);
}

}  // namespace restride::cuda
