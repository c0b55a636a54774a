// Many small boxes in one launch. Each block finds its box in the table, and then works as the
// general kernel does. All its threads branch alike, so one kernel serves every kind of box.
#pragma once

#include "backends/cuda/box_table.hpp"
#include "backends/cuda/general.cuh"

namespace restride::cuda {

// This block's box.
struct OwnBox {
  const BoxTable& table;
  const BoxEntry& entry;

  __device__ static OwnBox in(const BoxTable& table) {
    int low = 0;
    for (int high = table.count; high - low > 1;) {
      const int middle = (low + high) / 2;
      const bool is_later = table.entries[middle].first_block > block_index();
      high = is_later ? middle : high;
      low = is_later ? low : middle;
    }
    return {table, table.entries[low]};
  }

  // Calls read(source, offset) with an item's place in its own source, and then `write`.
  template <class Read, class Write>
  __device__ void move(const Read& read, const Write& write) const {
    constexpr int64_t kStride = int64_t{1} << kSourceBits;
    const auto read_place = [&](const Place& place) {
      const int64_t number = (place.src + kStride / 2) >> kSourceBits;
      return read(table.sources[entry.first_source + number], place.src - number * kStride);
    };
    move_items(table.loops + entry.first_loop, entry.depth, block_index() - entry.first_block,
               read_place, write);
  }
};

__device__ inline const std::byte* address_at(uint64_t source, int64_t offset) {
  return reinterpret_cast<const std::byte*>(source) + offset;
}

template <class T>
__device__ T word_of_constant(uint64_t constant, int64_t offset) {
  if constexpr (sizeof(T) > sizeof(constant)) {
    return bit_cast<T>(Pack<uint64_t, 2>{{constant, constant}});
  } else if constexpr (sizeof(T) == sizeof(constant)) {
    return bit_cast<T>(constant);
  } else {
    return static_cast<T>(constant >> (8 * (offset & 7)));
  }
}

template <class T>
__device__ void move_words_of(const OwnBox& box) {
  const bool is_fill = box.entry.kind == BoxKind::Fill;
  box.move(
      [&](uint64_t source, int64_t offset) {
        return is_fill ? word_of_constant<T>(source, offset) : load<T>(address_at(source, offset));
      },
      [&](const Place& place, T word) { store(box.entry.dst + place.dst, word); });
}

__device__ inline void convert_elements_of(const OwnBox& box) {
  const BoxEntry& entry = box.entry;
  box.move(
      [&](uint64_t source, int64_t offset) {
        return load_float(entry.from, address_at(source, offset), entry.aligned);
      },
      [&](const Place& place, float x) {
        const int index = entry.first_scale + place.scale;
        const Affine affine{load_argument(box.table.scales[index]),
                            load_argument(box.table.biases[index])};
        store_float(entry.to, entry.dst + place.dst, affine.apply(x), entry.aligned);
      });
}

// NOLINTBEGIN(misc-definitions-in-headers): only kernels.cu includes this file.

RESTRIDE_KERNEL(kBatchThreads)
void move_boxes(const __grid_constant__ BoxTable table) {
  const OwnBox box = OwnBox::in(table);
  if (box.entry.kind == BoxKind::Convert) return convert_elements_of(box);
  if (box.entry.word_bytes == 1) return move_words_of<Word<1>>(box);
  if (box.entry.word_bytes == 2) return move_words_of<Word<2>>(box);
  if (box.entry.word_bytes == 4) return move_words_of<Word<4>>(box);
  if (box.entry.word_bytes == 8) return move_words_of<Word<8>>(box);
  move_words_of<Word<16>>(box);
}

void launch_boxes(const BoxTable& table, int64_t blocks, const Queue& queue) {
  launch(move_boxes, {blocks, kBatchThreads}, queue, table);
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace restride::cuda
