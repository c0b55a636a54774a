// Takes the place of the back end's header of this name, by coming first in the include path.
#pragma once

#include <algorithm>
#include <cstring>

#include "backends/cuda/runtime.hpp"
#include "emulator/grid.hpp"

#define RESTRIDE_KERNEL(threads)
#define RESTRIDE_UNROLL
#define RESTRIDE_NO_UNROLL
#undef __grid_constant__
#define __grid_constant__

namespace restride::cuda {

inline constexpr int kArchitectures[] = {800};

using emulator::barrier;
using emulator::block_index;
using emulator::thread_index;

template <class T>
T load(const std::byte* address) {
  emulator::note_load(address, sizeof(T));
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

template <class T>
T load_argument(const T& part) {
  return part;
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

template <class T>
T load_shared(int offset) {
  T value{};
  emulator::read_shared(offset, &value, sizeof(T));
  return value;
}

template <class T>
void store_shared(int offset, T value) {
  emulator::write_shared(offset, &value, sizeof(T));
}

template <int kBytes>
void start_copy_to_shared(int offset, const std::byte* address) {
  struct Bytes {
    std::byte at[kBytes];
  };
  emulator::note_copy_started();
  store_shared(offset, load<Bytes>(address));
}

inline void finish_copies_to_shared() { emulator::note_copies_finished(); }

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
