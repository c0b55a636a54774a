// Any copy, with or without a conversion, straight from the source to the destination. Threads
// follow the destination's order, so their stores are as dense as it is. Loads may be scattered.
#pragma once

#include "backends/cuda/batch.cuh"
#include "backends/cuda/convert.cuh"
#include "backends/cuda/device.hpp"
#include "backends/cuda/words.cuh"

namespace restride::cuda {

template <class T, class Index>
RESTRIDE_KERNEL(kBatchThreads)
void copy_words(const Pointers pointers, const __grid_constant__ Walk<Index> walk) {
  move_batch(
      walk, [&](const Place& place) { return load<T>(pointers.src + place.src); },
      [&](const Place& place, T word) { store(pointers.dst + place.dst, word); });
}

template <class Index, class Table>
RESTRIDE_KERNEL(kBatchThreads)
void convert_elements(const Pointers pointers, const __grid_constant__ Walk<Index> walk,
                      const __grid_constant__ Table table, const bool aligned) {
  move_batch(
      walk,
      [&](const Place& place) { return load_float(table.from, pointers.src + place.src, aligned); },
      [&](const Place& place, float x) {
        store_float(table.to, pointers.dst + place.dst, table.at(place.scale).apply(x), aligned);
      });
}

inline void launch_words(const CopyPlan& plan, const Pointers& pointers, const Queue& queue) {
  const int word_bytes = std::min(widest_word(plan), pointers.alignment());
  const Nest nest = Nest::of_words(plan, word_bytes);
  with_walk(nest, [&]<class Index>(const Walk<Index>& walk) {
    with_word(word_bytes, [&](auto word) {
      launch(copy_words<decltype(word), Index>, batch_grid(nest), queue, pointers, walk);
    });
  });
}

inline void launch_elements(const CopyPlan& plan, const Conversion& conversion,
                            const Pointers& pointers, const Queue& queue) {
  const Nest nest(plan);
  const bool aligned = has_aligned_elements(nest, conversion, alignment_of(pointers.src),
                                            alignment_of(pointers.dst));
  with_walk(nest, [&]<class Index>(const Walk<Index>& walk) {
    with_table(conversion, [&]<class Table>(const Table& table) {
      launch(convert_elements<Index, Table>, batch_grid(nest), queue, pointers, walk, table,
             aligned);
    });
  });
}

// The other kernels end up here too, when a run's addresses are less aligned than they need.
inline void launch_general(const CopyPlan& plan, const Pointers& pointers, const Queue& queue) {
  if (plan.conversion) return launch_elements(plan, *plan.conversion, pointers, queue);
  launch_words(plan, pointers, queue);
}

inline CopyFunction prepare_general(const CopyPlan& plan, const Device& gpu) {
  if (!plan.fill.empty()) return {};
  if (has_too_many_scales(plan)) return prepare_in_parts(plan, gpu, prepare_general);
  return [&plan, device = index_of(gpu)](const KernelArgs& args) {
    launch_general(plan, Pointers::of(args), {device, args.stream});
  };
}

}  // namespace restride::cuda
