// Writes and checks the indices of a take, in the GPU's memory.
#pragma once

#include "backends/cuda/arena.hpp"
#include "backends/cuda/words.cuh"

namespace restride::cuda {

inline constexpr int kIndexThreads = 256;

template <class Argument>
RESTRIDE_KERNEL(kIndexThreads)
void write_entries(std::byte* const to, const int count, const __grid_constant__ Argument arena) {
  const int64_t i = block_index() * kIndexThreads + thread_index();
  if (i < count) store_as(to + 8 * i, load_generic<int64_t>(generic_address(arena.bytes) + 8 * i));
}

template <int kThreads>
RESTRIDE_KERNEL(kThreads)
void check_entries(const std::byte* const indices, const int64_t count, const int64_t axis_size,
                   std::byte* const first_bad) {
  const int64_t i = int64_t{block_index()} * kThreads + thread_index();
  if (i >= count) return;
  const auto index = load_as<int64_t>(indices + 8 * i);
  if (index < -axis_size || index >= axis_size) store_minimum(first_bad, i);
}

}  // namespace restride::cuda
