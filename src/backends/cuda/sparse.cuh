// Rewrites sparse indices, one entry for each thread. The new indices are summed in shared memory,
// since registers cannot be indexed by an axis, and leave it in the order of the destination.
#pragma once

#include "backends/cuda/device.hpp"
#include "backends/cuda/nest.hpp"
#include "backends/cuda/sparse_program.hpp"
#include "backends/cuda/words.cuh"

namespace restride::cuda {

inline constexpr int kSparseThreads = 128;

// The number that a group's indices merge into. Its high half is 0 in all but the largest tensors.
struct Merged {
  uint64_t high = 0;
  uint64_t low = 0;

  __device__ void append(uint64_t extent, uint64_t index) {
    high = high * extent + multiply_high(low, extent);
    low = low * extent + index;
    high += low < index ? 1 : 0;
  }

  __device__ uint64_t take_digit(const Divider<uint64_t>& extent) {
    if (high == 0 && low <= INT64_MAX) return extent.take_digit(low);
    uint64_t rest = extent.take_digit(high);
    // Long division. The bits of `low` leave at the top while the quotient's enter at the bottom.
    RESTRIDE_NO_UNROLL
    for (int bit = 0; bit < 64; ++bit) {
      rest = rest << 1 | low >> 63;
      low <<= 1;
      if (rest >= extent.value) {
        rest -= extent.value;
        low |= 1;
      }
    }
    return rest;
  }
};

// One slot of padding for each axis puts an entry's indices in different banks.
__host__ __device__ inline int sum_slot(int shared, int axis, uint32_t entry) {
  return shared + (axis * (kSparseThreads + 1) + static_cast<int>(entry)) * 8;
}

// A negative index comes back too large for any axis.
__device__ inline uint64_t load_index(const SparseProgram& program, const std::byte* entry,
                                      int axis, bool aligned) {
  const std::byte* address = entry + axis * program.src.axis_stride;
  if (program.src.index_bytes == 8) {
    return aligned ? load_as<uint64_t>(address) : load_bytewise<uint64_t>(address, 8);
  }
  const uint32_t bits = aligned ? load<uint32_t>(address) : load_bytewise<uint32_t>(address, 4);
  return int64_t{static_cast<int32_t>(bits)};
}

// Gives an entry's old indices in the order of the program's reads. It loads several at once, since
// one load in flight for each thread cannot keep the memory busy.
class IndexReader {
 public:
  __device__ uint64_t next(const SparseProgram& program, const std::byte* entry, int read,
                           bool aligned) {
    if (read % kAhead == 0) {
      RESTRIDE_UNROLL
      for (int i = 0; i < kAhead; ++i) {
        if (read + i < program.src.rank)
          ahead_[i] = load_index(program, entry, program.reads[read + i].axis, aligned);
      }
    }
    const uint64_t index = ahead_[0];
    RESTRIDE_UNROLL
    for (int i = 1; i < kAhead; ++i) ahead_[i - 1] = ahead_[i];
    return index;
  }

 private:
  static constexpr int kAhead = 4;
  uint64_t ahead_[kAhead] = {};
};

// Adds up the new indices of one entry, and returns whether its old ones are in range.
__device__ inline bool rewrite_entry(const SparseProgram& program, const std::byte* entry,
                                     int shared, bool aligned) {
  for (int axis = 0; axis < program.dst.rank; ++axis) {
    store_shared(sum_slot(shared, axis, thread_index()), uint64_t{0});
  }
  bool in_range = true;
  IndexReader reader;
  Merged merged;
  int next_digit = 0;
  RESTRIDE_NO_UNROLL
  for (int i = 0; i < program.src.rank; ++i) {
    const SparseRead& read = program.reads[i];
    const uint64_t index = reader.next(program, entry, i, aligned);
    in_range = in_range && index < read.extent;
    merged.append(read.extent, index);
    if (!read.ends_group) continue;
    RESTRIDE_NO_UNROLL
    for (; next_digit < read.digits_end; ++next_digit) {
      const SparseDigit& digit = program.digits[next_digit];
      const bool leading = next_digit + 1 == read.digits_end;
      const uint64_t value = leading ? merged.low : merged.take_digit(digit.extent);
      const int slot = sum_slot(shared, digit.axis, thread_index());
      store_shared(slot, load_shared<uint64_t>(slot) + value * digit.weight);
    }
    merged = {};
  }
  return in_range;
}

__device__ inline void store_entries(const SparseProgram& program, std::byte* first, uint32_t count,
                                     int shared, bool aligned) {
  const EvenMatrix& dst = program.dst;
  const bool entry_major = program.entry_major;
  RESTRIDE_NO_UNROLL
  for (int round = 0; round < dst.rank; ++round) {
    uint32_t entry = thread_index() + (entry_major ? round * kSparseThreads : 0);
    const int axis = entry_major ? static_cast<int>(program.dst_rank.take_digit(entry)) : round;
    if (entry >= count) return;
    const auto index = load_shared<uint64_t>(sum_slot(shared, axis, entry));
    std::byte* address = first + (entry * dst.entry_stride + axis * dst.axis_stride);
    if (!aligned) {
      store_bytewise(address, index, dst.index_bytes);
    } else if (dst.index_bytes == 4) {
      store(address, static_cast<uint32_t>(index));
    } else {
      store_as(address, index);
    }
  }
}

// `first_bad`, unless null, falls to the number of the first entry that is out of range.
template <int kThreads>
RESTRIDE_KERNEL(kThreads)
void rewrite_indices(const Pointers pointers, const __grid_constant__ SparseProgram program,
                     const bool aligned, std::byte* const first_bad) {
  const int shared = shared_start();
  const int64_t first = int64_t{block_index()} * kThreads;
  const int64_t left = program.entry_count - first;
  const auto count = static_cast<uint32_t>(left < kThreads ? left : kThreads);
  if (thread_index() < count) {
    const int64_t entry = first + thread_index();
    const bool good =
        rewrite_entry(program, pointers.src + entry * program.src.entry_stride, shared, aligned);
    if (!good && first_bad != nullptr) store_minimum(first_bad, entry);
  }
  barrier();
  store_entries(program, pointers.dst + first * program.dst.entry_stride, count, shared, aligned);
}

inline bool is_aligned(const EvenMatrix& matrix, const std::byte* address) {
  return alignment_of(low_bits(address) | matrix.entry_stride | matrix.axis_stride) >=
         matrix.index_bytes;
}

// Returns the number of the first entry that is out of range, or -1.
inline int64_t run_sparse(const SparseProgram& program, const Device& gpu, const KernelArgs& args) {
  if (program.entry_count == 0) return -1;
  const Pointers pointers{args.src.pointer(), args.dst.pointer()};
  const Grid grid{divide_up(program.entry_count, kSparseThreads), kSparseThreads,
                  sum_slot(0, program.dst.rank, 0)};
  const bool aligned =
      is_aligned(program.src, pointers.src) && is_aligned(program.dst, pointers.dst);
  const auto run = [&](std::byte* first_bad) {
    launch(rewrite_indices<kSparseThreads>, grid, {index_of(gpu), args.stream}, pointers, program,
           aligned, first_bad);
  };
  if (!args.check_indices) {
    run(nullptr);
    return -1;
  }
  RangeCheck range_check(gpu, args.stream);
  run(range_check.address());
  return range_check.first_bad_entry();
}

}  // namespace restride::cuda
