// Any copy, with or without a conversion, straight from the source to the destination. Threads
// follow the destination's order, so their stores are as dense as it is. Loads may be scattered.
#pragma once

#include "backends/cuda/batch.cuh"
#include "backends/cuda/convert.cuh"
#include "backends/cuda/device.hpp"
#include "backends/cuda/words.cuh"

namespace restride::cuda {

template <class T, class Index, class Table>
RESTRIDE_KERNEL(kBatchThreads)
void copy_words(const Pointers pointers, const __grid_constant__ Walk<Index> walk,
                const Table table) {
  move_batch(
      walk, [&](const Place& place) { return load<T>(pointers.src + place.src); },
      [&](const Place& place, T word) { store(pointers.dst + place.dst, word); }, table);
}

// Converter is a ConversionTable or an AnyConversion.
template <class Index, class Converter, class Table>
RESTRIDE_KERNEL(kBatchThreads)
void convert_elements(const Pointers pointers, const __grid_constant__ Walk<Index> walk,
                      const __grid_constant__ Converter converter, const bool aligned,
                      const Table table) {
  move_batch(
      walk, [&](const Place& place) { return converter.read(pointers.src + place.src, aligned); },
      [&](const Place& place, auto x) {
        converter.write(pointers.dst + place.dst, x, place.scale, aligned);
      },
      table);
}

template <class Table = NoTable>
void launch_words(const CopyPlan& plan, const Pointers& pointers, const Queue& queue,
                  const Table& table = {}) {
  const int word_bytes =
      std::min({widest_word(plan), pointers.alignment(), pitch_alignment(table)});
  const Nest nest = Nest::of_words(plan, word_bytes);
  with_walk(nest, [&]<class Index>(const Walk<Index>& walk) {
    with_word(word_bytes, [&](auto word) {
      launch(copy_words<decltype(word), Index, Table>, batch_grid(nest), queue, pointers, walk,
             table);
    });
  });
}

template <class Converter, class Table = NoTable>
void launch_elements(const CopyPlan& plan, const Converter& converter, const Pointers& pointers,
                     const Queue& queue, const Table& table = {}) {
  const Nest nest(plan);
  const int src_alignment = std::min(alignment_of(pointers.src), pitch_alignment(table));
  const bool aligned = has_aligned_elements(nest, plan.conversion.value(), src_alignment,
                                            alignment_of(pointers.dst));
  with_walk(nest, [&]<class Index>(const Walk<Index>& walk) {
    launch(convert_elements<Index, Converter, Table>, batch_grid(nest), queue, pointers, walk,
           converter, aligned, table);
  });
}

// The other kernels end up here too, when a run's addresses are less aligned than they need.
inline void launch_general(const CopyPlan& plan, const Pointers& pointers, const Queue& queue) {
  if (!plan.conversion) return launch_words(plan, pointers, queue);
  with_table(*plan.conversion,
             [&](const auto& scales) { launch_elements(plan, scales, pointers, queue); });
}

inline CopyFunction prepare_general(const CopyPlan& plan, const Device& gpu) {
  if (!plan.fill.empty()) return {};
  if (has_too_many_scales(plan)) return prepare_in_parts(plan, gpu, prepare_general);
  return [&plan, device = index_of(gpu)](const KernelArgs& args) {
    launch_general(plan, Pointers::of(args), {device, args.stream});
  };
}

}  // namespace restride::cuda
