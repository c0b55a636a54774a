// The kernel for any boxes. general.hpp describes the method. Each block finds its box in the
// arena. All its threads then branch alike, so one kernel serves every kind of box.
#pragma once

#include "backends/cuda/convert.cuh"
#include "backends/cuda/general.hpp"
#include "backends/cuda/words.cuh"

namespace restride::cuda {

// Moves `src` on by an entry's index, and returns whether the box writes there. Nobody may have
// checked the index, so where it should be in range and is not, its elements are left out.
template <class Offset>
__device__ bool follow(const IndexTable& table, int entry, Offset& src) {
  using enum Lookup::Entries;
  const Lookup& lookup = table.lookup;
  auto index = load_as<int64_t>(table.first + int64_t{entry} * 8);
  if (lookup.entries == All && index < 0) index += lookup.axis_size;
  const bool is_inside = index >= 0 && index < lookup.axis_size;
  if (is_inside) src += index * lookup.pitch;
  return is_inside != (lookup.entries == Missing);
}

// An entry of a block's table: where a row's first unit lies, which may be before its loop starts.
struct Row {
  struct alignas(16) Source {
    const std::byte* address;
    int position;  // In the innermost loop. That of a row which is left out lies past the end.
    int entry;
  };
  struct alignas(16) Destination {
    std::byte* address;
    int64_t scale;
  };

  template <class Half>
  __device__ static int offset(int row) {
    return row * kRowBytes + (std::is_same_v<Half, Source> ? 0 : kRowBytes / 2);
  }
};

// This block's box.
struct OwnBox {
  const std::byte* arena;
  const Box& box;
  int shared;  // Where its table is.

  __device__ const IndexTable& table() const { return part_at<IndexTable>(arena, box.table); }
  __device__ int item_units() const { return box.has_shifted_runs ? kWidestAccess : kItemUnits; }

  // Returns whether the box writes the row.
  __device__ bool describe_row(uint32_t row, int slot) const {
    int position =
        static_cast<int>(box.inner.extent.take_digit(row) * box.columns.value) * item_units();
    Place place;
    RESTRIDE_NO_UNROLL
    for (int depth = 0; depth < box.depth; ++depth) {
      part_at<WalkLoop>(arena, box.loops + depth * int{sizeof(WalkLoop)}).advance(row, place);
    }
    const int unit_bits = box.dst_unit == 8 ? 3 : box.dst_unit / 2;
    position -= (low_bits(box.dst + place.dst) & box.skew_mask) >> unit_bits;
    box.inner.move(place, position);
    if (box.table != 0 && box.inner.table_stride == 0 && !follow(table(), place.entry, place.src)) {
      position = box.length;
    }
    const std::byte* src = box.src != nullptr ? box.src : generic_address(arena + box.constant);
    store_shared(shared + Row::offset<Row::Source>(slot),
                 bit_cast<uint4>(Row::Source{src + place.src, position, place.entry}));
    store_shared(shared + Row::offset<Row::Destination>(slot),
                 bit_cast<uint4>(Row::Destination{box.dst + place.dst, place.scale}));
    return position < box.length;
  }
};

// A thread's column, in each of a batch of rows.
template <int kUnits>
struct Column {
  Place place;
  int position;
  int length;
  int rows;
  int rows_at_once;
  int first_row;
  int shared;

  __device__ Column(const OwnBox& own, int row_count)
      : length(own.box.length),
        rows(row_count),
        rows_at_once(own.box.rows_at_once),
        shared(own.shared) {
    const Box& box = own.box;
    uint32_t row = thread_index();
    position = static_cast<int>(box.columns.take_digit(row)) * kUnits;
    first_row = static_cast<int>(row) < rows_at_once ? static_cast<int>(row) : rows;
    box.inner.move(place, position);
  }

  template <class Half>
  __device__ Half half_of(int item) const {
    return bit_cast<Half>(
        load_shared<uint4>(shared + Row::offset<Half>(first_row + item * rows_at_once)));
  }

  __device__ Row::Source source(int item) const {
    if (first_row + item * rows_at_once >= rows) return {nullptr, length, 0};
    const auto row = half_of<Row::Source>(item);
    return {row.address + place.src, row.position + position, row.entry + place.entry};
  }

  __device__ std::byte* destination(int item) const {
    return half_of<Row::Destination>(item).address + place.dst;
  }

  __device__ int scale(int item) const {
    return static_cast<int>(half_of<Row::Destination>(item).scale) + place.scale;
  }

  // A bit for each unit that lies inside the innermost loop.
  __device__ uint32_t mask(const Row::Source& source) const {
    const int before = source.position < 0 ? -source.position : 0;
    return ((1U << clamp(length - source.position, 0, kUnits)) - 1) >> before << before;
  }
};

template <int kCount, class Use>
__device__ void for_each_bit(uint32_t mask, const Use& use) {
  RESTRIDE_UNROLL
  for (int i = 0; i < kCount; ++i) {
    if ((mask >> i & 1) != 0) use(i);
  }
}

// A thread reads a batch of items before it writes one, so that enough bytes are in flight. Each
// unit waits in the low bits of a register.
template <class Number>
class Batch {
 public:
  static constexpr int kItems = sizeof(Number) == 4 ? 2 : 1;

  __device__ Batch(const OwnBox& own, const Column<kItemUnits>& column)
      : own_(own), box_(own.box), column_(column) {}

  __device__ void read() {
    if (box_.inner.table_stride != 0) return read_looking_up();
    const int64_t stride = box_.inner.src_stride;
    with_loader([&](const auto& load_unit, bool are_words) {
      RESTRIDE_UNROLL
      for (int item = 0; item < kItems; ++item) {
        const Row::Source source = column_.source(item);
        masks_[item] = column_.mask(source);
        if (are_words && is_whole(item, source.address, stride, sizeof(Integer))) {
          units_[item] = load_whole(source.address);
        } else {
          for_each_unit(
              item, [&](int i) { units_[item].at[i] = load_unit(source.address + i * stride); });
        }
      }
    });
  }

  __device__ void convert_units() {
    const auto& converter = part_at<Converter>(own_.arena, box_.converter);
    const Operands<Number> operands(converter, own_.arena);
    convert<Number, kItems, kItemUnits>(
        converter, [&](int item) { return masks_[item] != 0; },
        [&](auto type, int item) { return narrowed<decltype(type)>(item); },
        [&](int item) { return affines_of(item, operands, converter.has_aligned_operands); },
        [&]<class T>(int item, const Pack<T, kItemUnits>& results) {
          RESTRIDE_UNROLL
          for (int i = 0; i < kItemUnits; ++i)
            units_[item].at[i] = bit_cast<Bits<T>>(results.at[i]);
        });
  }

  __device__ void write() const {
    const int64_t stride = box_.inner.dst_stride;
    const bool is_aligned = box_.is_aligned;
    with_unit(box_.dst_unit, [&]<class T>(T /*unit*/) {
      RESTRIDE_UNROLL
      for (int item = 0; item < kItems; ++item) {
        if (masks_[item] == 0) continue;
        std::byte* const first = column_.destination(item);
        const Pack<T, kItemUnits> units = narrowed<T>(item);
        if (is_whole(item, first, stride, sizeof(T))) {
          store_as(first, units);
        } else if (is_aligned) {
          for_each_unit(item, [&](int i) { store(first + i * stride, units.at[i]); });
        } else {
          for_each_unit(item,
                        [&](int i) { store_bytewise(first + i * stride, units.at[i], sizeof(T)); });
        }
      }
    });
  }

 private:
  using Integer = Bits<Number>;
  using Units = Pack<Integer, kItemUnits>;

  // Calls `use` with a value of the unsigned type of this size.
  template <class Use>
  __device__ static void with_unit(int bytes, const Use& use) {
    if (bytes == sizeof(Integer)) return use(Integer{});
    if (bytes == 1) return use(uint8_t{});
    if (sizeof(Integer) == 4 || bytes == 2) return use(uint16_t{});
    use(uint32_t{});
  }

  // Calls `use` with a function that loads a unit, and whether units fill their registers.
  template <class Use>
  __device__ void with_loader(const Use& use) const {
    const int bytes = box_.src_unit;
    if (!box_.is_aligned) {
      return use([&](const std::byte* unit) { return load_bytewise<Integer>(unit, bytes); }, false);
    }
    with_unit(bytes, [&]<class T>(T /*unit*/) {
      use([](const std::byte* unit) { return load_generic<T>(unit); },
          sizeof(T) == sizeof(Integer));
    });
  }

  // For a take along the innermost loop.
  __device__ void read_looking_up() {
    const IndexTable table = own_.table();
    with_loader([&](const auto& load_unit, bool /*are_words*/) {
      RESTRIDE_UNROLL
      for (int item = 0; item < kItems; ++item) {
        const Row::Source source = column_.source(item);
        masks_[item] = 0;
        for_each_bit<kItemUnits>(column_.mask(source), [&](int i) {
          const std::byte* unit = source.address + i * box_.inner.src_stride;
          if (!follow(table, source.entry + i * box_.inner.table_stride, unit)) return;
          units_[item].at[i] = load_unit(unit);
          masks_[item] |= 1U << i;
        });
      }
    });
  }

  __device__ Pack<Affine<Number>, kItemUnits> affines_of(int item, const Operands<Number>& operands,
                                                         bool are_aligned) const {
    const int first = column_.scale(item);
    const int stride = box_.inner.scale_stride;
    Pack<Affine<Number>, kItemUnits> affines;
    if (stride != 0 || !are_aligned) {
      for_each_unit(item,
                    [&](int i) { affines.at[i] = operands.at(first + i * stride, are_aligned); });
      return affines;
    }
    const Affine<Number> affine = operands.at(first);
    return {{affine, affine, affine, affine}};
  }

  template <class Use>
  __device__ void for_each_unit(int item, const Use& use) const {
    for_each_bit<kItemUnits>(masks_[item], use);
  }

  template <class T>
  __device__ Pack<T, kItemUnits> narrowed(int item) const {
    Pack<T, kItemUnits> units;
    RESTRIDE_UNROLL
    for (int i = 0; i < kItemUnits; ++i) {
      units.at[i] = bit_cast<T>(static_cast<Bits<T>>(units_[item].at[i]));
    }
    return units;
  }

  // Whether all an item's units are there, and lie side by side at an aligned address.
  __device__ bool is_whole(int item, const std::byte* first, int64_t stride, int unit_bytes) const {
    return masks_[item] == (1U << kItemUnits) - 1 && stride == unit_bytes &&
           low_bits(first) % (kItemUnits * unit_bytes) == 0;
  }

  __device__ static Units load_whole(const std::byte* first) {
    constexpr int kWords = sizeof(Units) / sizeof(uint4);
    Pack<uint4, kWords> words;
    RESTRIDE_UNROLL
    for (int i = 0; i < kWords; ++i) words.at[i] = load_generic<uint4>(first + i * sizeof(uint4));
    return bit_cast<Units>(words);
  }

  const OwnBox& own_;
  const Box& box_;
  const Column<kItemUnits>& column_;
  uint32_t masks_[kItems] = {};
  Units units_[kItems] = {};
};

template <class Number>
__device__ void move_units(const OwnBox& own, int rows) {
  Column<kItemUnits> column(own, rows);
  RESTRIDE_NO_UNROLL
  for (; column.first_row < rows; column.first_row += Batch<Number>::kItems * column.rows_at_once) {
    Batch<Number> batch(own, column);
    batch.read();
    if (own.box.converter != 0) batch.convert_units();
    batch.write();
  }
}

// An item of a shifted run: 16 bytes, which are cut out of the aligned words that cover them.
struct ShiftedBytes {
  uint32_t words[5] = {};

  __device__ void read(const std::byte* src) {
    const int skipped = low_bits(src) % 4;
    RESTRIDE_UNROLL
    for (int i = 0; i < 5; ++i) {
      if (i < 4 || skipped != 0) words[i] = load_generic<uint32_t>(src + (4 * i - skipped));
    }
  }

  __device__ void write(const std::byte* src, std::byte* dst) const {
    const int shift = low_bits(src) % 4 * 8;
    Pack<uint32_t, 4> pack;
    RESTRIDE_UNROLL
    for (int i = 0; i < 4; ++i) {
      pack.at[i] = static_cast<uint32_t>((uint64_t{words[i + 1]} << 32 | words[i]) >> shift);
    }
    store_as(dst, pack);
  }
};

// For the ends of a shifted run.
__device__ inline void move_bytes(uint32_t mask, const std::byte* src, std::byte* dst) {
  RESTRIDE_NO_UNROLL
  for (; mask != 0; mask >>= 4, src += 4, dst += 4) {
    uint8_t bytes[4] = {};
    for_each_bit<4>(mask, [&](int i) { bytes[i] = load_generic<uint8_t>(src + i); });
    for_each_bit<4>(mask, [&](int i) { store(dst + i, bytes[i]); });
  }
}

__device__ inline void move_shifted_runs(const OwnBox& own, int rows) {
  constexpr int kItems = 2;
  Column<kWidestAccess> column(own, rows);
  // The words reach up to 3 bytes further, which must lie in the run too.
  const auto is_inside = [&](const Row::Source& source) {
    return source.position >= 3 && source.position + kWidestAccess + 3 <= column.length;
  };
  RESTRIDE_NO_UNROLL
  for (; column.first_row < rows; column.first_row += kItems * column.rows_at_once) {
    ShiftedBytes bytes[kItems];
    RESTRIDE_UNROLL
    for (int item = 0; item < kItems; ++item) {
      const Row::Source source = column.source(item);
      if (is_inside(source)) bytes[item].read(source.address);
    }
    RESTRIDE_UNROLL
    for (int item = 0; item < kItems; ++item) {
      const Row::Source source = column.source(item);
      if (is_inside(source)) {
        bytes[item].write(source.address, column.destination(item));
      } else if (source.position < column.length) {
        move_bytes(column.mask(source), source.address, column.destination(item));
      }
    }
  }
}

__device__ inline uint32_t first_block_of(const std::byte* arena, int box) {
  return part_at<uint32_t>(arena, box * int{sizeof(uint32_t)});
}

__device__ inline int find_box(const std::byte* arena, int count, uint32_t block) {
  int low = 0;
  for (int high = count; high - low > 1;) {
    const int middle = (low + high) / 2;
    const bool is_later = first_block_of(arena, middle) > block;
    high = is_later ? middle : high;
    low = is_later ? low : middle;
  }
  return low;
}

template <class Number, class Argument>
RESTRIDE_KERNEL(kGeneralThreads, sizeof(Number) == 4 ? 4 : 3)
void move_boxes(const Rounds rounds, const __grid_constant__ Argument arena) {
  uint32_t round = block_index();
  const uint32_t block = rounds.blocks.take_digit(round);
  const int number = find_box(arena.bytes, rounds.box_count, block);
  const OwnBox own{arena.bytes, part_at<Box>(arena.bytes, rounds.boxes + number * int{sizeof(Box)}),
                   shared_start()};
  const Box& box = own.box;
  const uint32_t first =
      round * box.round_rows + (block - first_block_of(arena.bytes, number)) * box.block_rows;
  const uint32_t round_end = clamp((round + 1) * box.round_rows, 0U, box.rows);
  const int rows = clamp<int>(static_cast<int>(round_end - first), 0, box.block_rows);
  const auto slot = static_cast<int>(thread_index());
  if (!barrier_or(slot < rows && own.describe_row(first + slot, slot))) return;
  if (box.has_shifted_runs) return move_shifted_runs(own, rows);
  move_units<Number>(own, rows);
}

}  // namespace restride::cuda
