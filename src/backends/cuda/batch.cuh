// What the kernels without shared memory have in common: each thread takes a few items of a Walk,
// and reads all of them before it writes one, so that enough bytes are in flight.
#pragma once

#include "backends/cuda/hardware.cuh"
#include "backends/cuda/index_table.cuh"
#include "backends/cuda/walk.hpp"
#include "restride/device.hpp"

namespace restride::cuda {

// The addresses that one launch works on.
struct Pointers {
  const std::byte* src = nullptr;
  std::byte* dst = nullptr;

  static Pointers of(const KernelArgs& args) { return {args.src.pointer(), args.dst.pointer()}; }
  int alignment() const { return std::min(alignment_of(src), alignment_of(dst)); }
};

// Calls write(place, read(place)) for this thread's items. Neighbouring threads take neighbours.
template <class Index, class Read, class Write, class Table = NoTable>
__device__ void move_items(const WalkLoop<Index>* loops, int loop_count, uint32_t block,
                           const Read& read, const Write& write, const Table& table = {}) {
  const Index first = Index{block} * (kBatchThreads * kBatch) + thread_index();
  Index items[kBatch];
  Place places[kBatch];
  RESTRIDE_UNROLL
  for (int i = 0; i < kBatch; ++i) items[i] = first + Index{kBatchThreads} * i;
  RESTRIDE_NO_UNROLL
  for (int depth = 0; depth < loop_count; ++depth) {
    RESTRIDE_UNROLL
    for (int i = 0; i < kBatch; ++i) loops[depth].advance(items[i], places[i]);
  }
  // What is left of an item after the outermost loop is 0, unless it lies past the end.
  RESTRIDE_UNROLL
  for (int i = 0; i < kBatch; ++i) {
    if (items[i] == 0 && !table.follow(places[i])) items[i] = 1;
  }
  decltype(read(places[0])) values[kBatch] = {};
  RESTRIDE_UNROLL
  for (int i = 0; i < kBatch; ++i) {
    if (items[i] == 0) values[i] = read(places[i]);
  }
  RESTRIDE_UNROLL
  for (int i = 0; i < kBatch; ++i) {
    if (items[i] == 0) write(places[i], values[i]);
  }
}

template <class Index, class Read, class Write, class Table = NoTable>
__device__ void move_batch(const Walk<Index>& walk, const Read& read, const Write& write,
                           const Table& table = {}) {
  move_items(walk.loops, walk.depth, block_index(), read, write, table);
}

inline Grid batch_grid(const Nest& nest) { return {batch_blocks(nest), kBatchThreads}; }

// Calls `use` with the nest as a Walk, in 32-bit arithmetic where that is enough.
template <class Use>
void with_walk(const Nest& nest, const Use& use) {
  if (nest.count() <= kMaxNarrowCount) return use(Walk<uint32_t>::of(nest));
  use(Walk<uint64_t>::of(nest));
}

}  // namespace restride::cuda
