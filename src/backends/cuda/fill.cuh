// Padding. The constant travels as an argument of the kernel.
#pragma once

#include <algorithm>
#include <vector>

#include "backends/cuda/batch.cuh"
#include "backends/cuda/device.hpp"
#include "backends/cuda/kernels.hpp"
#include "backends/cuda/words.cuh"

namespace restride::cuda {

template <class T>
struct Constant {
  T words[kMaxConstantBytes / sizeof(T)];
};

// The walk's source offsets count words of the constant.
template <class T, class Index, class Table>
RESTRIDE_KERNEL(kBatchThreads)
void fill_words(std::byte* const dst, const __grid_constant__ Walk<Index> walk,
                const __grid_constant__ Constant<T> constant, const Table table) {
  move_batch(
      walk, [&](const Place& place) { return constant.words[place.src]; },
      [&](const Place& place, T word) { store(dst + place.dst, word); }, table);
}

// A fill as loops over words, and the size of a word.
struct FillWords {
  Nest nest;
  int word_bytes = 1;
};

// If all the words of the constant are equal, a word may span several elements of a dense row.
inline FillWords cut_into_words(const CopyPlan& plan, int dst_alignment) {
  const Nest elements(plan);
  const bool dense = elements.size() > 0 && elements[0].dst_stride == plan.element_bytes &&
                     elements[0].table_stride == 0;
  Nest rows;
  for (int depth = dense ? 1 : 0; depth < elements.size(); ++depth) rows.add(elements[depth]);
  const int64_t row_bytes = plan.element_bytes * (dense ? elements[0].extent : 1);
  const int wide =
      std::min({dst_alignment, alignment_of(row_bytes), rows.alignment(&Loop::dst_stride)});
  const int narrow = std::min(wide, alignment_of(plan.element_bytes));
  if (!repeats_every(plan.fill, narrow)) {
    return {Nest(plan, {plan.element_bytes / narrow, 1, narrow}), narrow};
  }
  FillWords words{{}, wide};
  words.nest.add({row_bytes / wide, 0, wide});
  for (const Loop& loop : rows) words.nest.add(loop);
  return words;
}

template <class Table = NoTable>
void launch_fill(const CopyPlan& plan, std::byte* dst, const Queue& queue,
                 const Table& table = {}) {
  const FillWords words = cut_into_words(plan, alignment_of(dst));
  std::byte bytes[kMaxConstantBytes] = {};
  const size_t used = std::clamp<size_t>(plan.fill.size(), kWidestAccess, kMaxConstantBytes);
  for (size_t i = 0; i < used; ++i) bytes[i] = plan.fill[i % plan.fill.size()];
  with_walk(words.nest, [&]<class Index>(const Walk<Index>& walk) {
    with_word(words.word_bytes, [&]<class T>(T /*word*/) {
      Constant<T> constant;
      memcpy(&constant, bytes, sizeof(bytes));
      launch(fill_words<T, Index, Table>, batch_grid(words.nest), queue, dst, walk, constant,
             table);
    });
  });
}

inline CopyFunction prepare_fill(const CopyPlan& plan, const Device& gpu) {
  if (plan.fill.empty() || !fits_a_launch(plan.fill)) return {};
  return [&plan, device = index_of(gpu)](const KernelArgs& args) {
    launch_fill(plan, args.dst.pointer(), {device, args.stream});
  };
}

}  // namespace restride::cuda
