// Long runs. Where they are aligned, the general kernel already moves them in 16-byte words.
// Where not, as in a crop of an RGB image, each thread still stores one aligned 16-byte word,
// which it cuts out of the aligned words of the source that cover it.
#pragma once

#include "backends/cuda/general.cuh"

namespace restride::cuda {

// Shorter runs waste much of the cache lines at their ends, unless they are whole sectors.
inline constexpr int64_t kLongRun = 256;
inline constexpr int64_t kLongAlignedRun = 128;

using Chunk = Pack<uint32_t, 4>;

// Reads the 16 bytes at `address`, and up to 3 on either side of them.
__device__ inline Chunk load_unaligned(const std::byte* address) {
  const int skipped = low_bits(address) % 4;
  uint32_t words[5] = {};
  RESTRIDE_UNROLL
  for (int i = 0; i < 5; ++i) {
    if (i < 4 || skipped != 0) words[i] = load<uint32_t>(address + (4 * i - skipped));
  }
  Chunk chunk;
  RESTRIDE_UNROLL
  for (int i = 0; i < 4; ++i) {
    chunk.at[i] = static_cast<uint32_t>((uint64_t{words[i + 1]} << 32 | words[i]) >> (8 * skipped));
  }
  return chunk;
}

// For the ends of a run: moves those of 16 bytes from `start` on that lie in [0, run_bytes).
__device__ inline void move_bytes(const Pointers& run, int64_t start, int64_t run_bytes) {
  const int first = start < 0 ? static_cast<int>(-start) : 0;
  const int end = run_bytes - start < 16 ? static_cast<int>(run_bytes - start) : 16;
  uint8_t bytes[16] = {};
  RESTRIDE_UNROLL
  for (int i = 0; i < 16; ++i) {
    if (i >= first && i < end) bytes[i] = load<uint8_t>(run.src + (start + i));
  }
  RESTRIDE_UNROLL
  for (int i = 0; i < 16; ++i) {
    if (i >= first && i < end) store(run.dst + (start + i), bytes[i]);
  }
}

// The walk's innermost loop counts the chunks of a run, and has no strides.
template <class Index>
RESTRIDE_KERNEL(kBatchThreads)
void copy_unaligned_runs(const Pointers pointers, const __grid_constant__ Walk<Index> walk,
                         const int64_t run_bytes) {
  Index item = Index{block_index()} * kBatchThreads + thread_index();
  if (item >= walk.count) return;
  const auto chunk = static_cast<int64_t>(walk.loops[0].extent.take_digit(item));
  Place place;
  RESTRIDE_NO_UNROLL
  for (int depth = 1; depth < walk.depth; ++depth) walk.loops[depth].advance(item, place);
  const Pointers run{pointers.src + place.src, pointers.dst + place.dst};
  const int64_t start = 16 * chunk - low_bits(run.dst);
  if (start < 3 || start + 16 + 3 > run_bytes) return move_bytes(run, start, run_bytes);
  store_as(run.dst + start, load_unaligned(run.src + start));
}

inline void launch_unaligned_runs(const CopyPlan& plan, const Pointers& pointers,
                                  const Queue& queue) {
  const Nest nest(plan, {divide_up(plan.element_bytes + 15, 16)});
  const Grid grid{divide_up(nest.count(), kBatchThreads), kBatchThreads};
  with_walk(nest, [&]<class Index>(const Walk<Index>& walk) {
    launch(copy_unaligned_runs<Index>, grid, queue, pointers, walk, plan.element_bytes);
  });
}

inline CopyFunction prepare_runs(const CopyPlan& plan, const Device& gpu) {
  if (plan.conversion || !plan.fill.empty()) return {};
  const int word_bytes = widest_word(plan);
  const bool whole_sectors = word_bytes == kWidestAccess && plan.element_bytes % 32 == 0;
  if (plan.element_bytes < (whole_sectors ? kLongAlignedRun : kLongRun)) return {};
  return [&plan, word_bytes, device = index_of(gpu)](const KernelArgs& args) {
    const Pointers pointers = Pointers::of(args);
    const Queue queue{device, args.stream};
    if (std::min(word_bytes, pointers.alignment()) >= 8) return launch_words(plan, pointers, queue);
    launch_unaligned_runs(plan, pointers, queue);
  };
}

}  // namespace restride::cuda
