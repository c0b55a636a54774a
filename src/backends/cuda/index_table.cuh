// The indices of a take, in the GPU's memory.
#pragma once

#include <algorithm>
#include <span>

#include "backends/cuda/walk.hpp"
#include "backends/cuda/words.cuh"
#include "steps/lookup.hpp"

namespace restride::cuda {

// How a box uses them. Each kernel takes one of these two.
struct NoTable {
  __device__ bool follow(Place& /*place*/) const { return true; }
};

struct IndexTable {
  const std::byte* first = nullptr;  // The box's first entry.
  Lookup lookup;

  // Moves the source on by the item's index, and returns whether the box writes the item. Nobody
  // may have checked the index, so where it should be in range and is not, the item is left out.
  __device__ bool follow(Place& place) const {
    using enum Lookup::Entries;
    if (lookup.entries == None) return true;
    auto index = load_as<int64_t>(first + int64_t{place.entry} * 8);
    if (lookup.entries == All && index < 0) index += lookup.axis_size;
    const bool is_inside = index >= 0 && index < lookup.axis_size;
    if (is_inside) place.src += index * lookup.pitch;
    return is_inside != (lookup.entries == Missing);
  }
};

inline int pitch_alignment(NoTable /*table*/) { return kWidestAccess; }
inline int pitch_alignment(const IndexTable& table) { return alignment_of(table.lookup.pitch); }

inline constexpr int kIndexThreads = 256;

template <int kCapacity>
struct Entries {
  int count;
  int64_t at[kCapacity];
};

// Indices from the host travel as arguments, so nothing waits, and a graph owns those it captured.
template <int kCapacity>
RESTRIDE_KERNEL(kIndexThreads)
void write_entries(std::byte* const to, const __grid_constant__ Entries<kCapacity> entries) {
  const auto i = static_cast<int>(block_index() * kIndexThreads + thread_index());
  if (i < entries.count) store_as(to + 8 * i, load_argument(entries.at[i]));
}

template <int kCapacity>
void launch_entries(std::span<const int64_t> all, std::byte* to, const Queue& queue) {
  for (size_t done = 0; done < all.size(); done += kCapacity) {
    Entries<kCapacity> entries{static_cast<int>(std::min<size_t>(all.size() - done, kCapacity)),
                               {}};
    std::copy_n(&all[done], entries.count, entries.at);
    launch(write_entries<kCapacity>, {divide_up(entries.count, kIndexThreads), kIndexThreads},
           queue, to + 8 * done, entries);
  }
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
