// Transposes, small repeated permutations, short odd runs and conversions, through shared memory.
// tiling.hpp describes the method.
#pragma once

#include "backends/cuda/convert.cuh"
#include "backends/cuda/tiling.hpp"

namespace restride::cuda {

// This block's tile: where it starts, and how far it reaches along each cut.
struct Tile {
  Place origin;
  int first_size;
  int second_size;

  __device__ int size(int cut, int whole) const {
    return cut == kNotCut ? whole : (cut == 0 ? first_size : second_size);
  }
};

__device__ inline Tile find_tile(const Tiling& tiling) {
  uint32_t item = block_index();
  Tile tile{};
  tile.first_size = tiling.cuts[0].advance(item, tile.origin);
  tile.second_size = tiling.cuts[1].advance(item, tile.origin);
  RESTRIDE_NO_UNROLL
  for (int depth = 0; depth < tiling.outer.depth; ++depth) {
    tiling.outer.loops[depth].advance(item, tile.origin);
  }
  return tile;
}

// `sources` is null for the store.
__device__ inline TileRow describe_row(const TileSide& side, const Tile& tile,
                                       const std::byte* sources, uint32_t row) {
  TileOffset offset = side.origin;
  const TileAxis& parts = side.axes[side.column_axes];
  const auto part_size = static_cast<int>(side.axes[side.column_axes - 1].size.value);
  int positions = tile.size(parts.cut, side.divided_size) - parts.advance(row, offset) * part_size;
  RESTRIDE_NO_UNROLL
  for (int i = side.column_axes + 1; i < side.axis_count; ++i) {
    const TileAxis& axis = side.axes[i];
    if (axis.advance(row, offset) >= tile.size(axis.cut, INT32_MAX)) positions = 0;
  }
  if (positions <= 0 || row != 0) return {};  // Digits are left over past the last row.
  const Place& origin = tile.origin;
  const int64_t start =
      sources == nullptr
          ? origin.dst
          : origin.src + part_at<int64_t>(sources, 8 * (origin.entry + offset.source));
  return {start + offset.global, origin.scale + offset.scale,
          static_cast<uint32_t>(positions * side.inner_units) << 16 | offset.shared};
}

__device__ inline int row_entry(int table, int row) { return table + row * int{sizeof(TileRow)}; }

// Most warps have no row to describe, and need not find the tile.
__device__ inline void fill_row_table(const Tiling& tiling, const TileSide& side, int shared,
                                      const std::byte* sources, uint32_t thread) {
  RESTRIDE_NO_UNROLL
  for (auto row = static_cast<int>(thread); row <= side.rows; row += kTileThreads) {
    const TileRow entry = describe_row(side, find_tile(tiling), sources, row);
    store_shared(row_entry(shared + side.table, row), bit_cast<uint4>(entry));
  }
}

// A thread's share of one side: one column, in every rows_at_once-th row. It knows where the first
// kUnits units of that column lie.
template <int kUnits>
struct TileColumn {
  int table;
  int rows;
  int rows_at_once;
  Swizzle swizzle;
  uint32_t position = 0;  // Of its first unit.
  int first_row = 0;
  TileOffset units[kUnits];

  __device__ TileColumn(const TileSide& side, Swizzle order, int shared)
      : table(shared + side.table),
        rows(side.rows),
        rows_at_once(side.rows_at_once),
        swizzle(order) {
    uint32_t row = thread_index();
    position = side.columns.take_digit(row) * side.access_units;
    first_row = static_cast<int>(row) < rows_at_once ? static_cast<int>(row) : rows;
    uint32_t positions[kUnits];
    RESTRIDE_UNROLL
    for (int i = 0; i < kUnits; ++i) {
      positions[i] = position + i;
      units[i].shared = shared;
    }
    RESTRIDE_NO_UNROLL
    for (int axis = 0; axis < side.column_axes; ++axis) {
      RESTRIDE_UNROLL
      for (int i = 0; i < kUnits; ++i) side.axes[axis].advance(positions[i], units[i]);
    }
  }

  // Calls `use` with kRows rows at a time. Not all of them need have this column.
  template <int kRows, class Use>
  __device__ void for_each_batch(const Use& use) const {
    RESTRIDE_NO_UNROLL
    for (int first = first_row; first < rows; first += kRows * rows_at_once) {
      TileRow batch[kRows];
      RESTRIDE_UNROLL
      for (int i = 0; i < kRows; ++i) {
        const int row = i == 0 ? first : clamp(first + i * rows_at_once, 0, rows);
        batch[i] = bit_cast<TileRow>(load_shared<uint4>(row_entry(table, row)));
      }
      use(batch);
    }
  }

  // Calls `use` with each row that has this column.
  template <class Use>
  __device__ void for_each_row(const Use& use) const {
    for_each_batch<1>([&](const TileRow(&batch)[1]) {
      if (batch[0].has(position)) use(batch[0]);
    });
  }

  __device__ int shared_address(const TileRow& row, int unit = 0) const {
    return swizzle(row.shared() + units[unit].shared);
  }

  template <class T>
  __device__ Pack<T, kUnits> read(const TileRow& row) const {
    Pack<T, kUnits> pack;
    RESTRIDE_UNROLL
    for (int i = 0; i < kUnits; ++i) {
      pack.at[i] = bit_cast<T>(load_shared<Word<sizeof(T)>>(shared_address(row, i)));
    }
    return pack;
  }
};

// Accesses too narrow for an asynchronous copy go through registers, several rows at a time.
template <class T>
__device__ void load_narrow(const TileColumn<1>& own, const std::byte* src) {
  constexpr int kRows = 8;
  own.for_each_batch<kRows>([&](const TileRow(&rows)[kRows]) {
    uint32_t words[kRows] = {};
    RESTRIDE_UNROLL
    for (int i = 0; i < kRows; ++i) {
      if (rows[i].has(own.position)) words[i] = load<T>(src + rows[i].global);
    }
    RESTRIDE_UNROLL
    for (int i = 0; i < kRows; ++i) {
      if (rows[i].has(own.position))
        store_shared(own.shared_address(rows[i]), static_cast<T>(words[i]));
    }
  });
}

template <int kBytes>
__device__ void load_wide(const TileColumn<1>& own, const std::byte* src) {
  own.for_each_row([&](const TileRow& row) {
    start_copy_to_shared<kBytes>(own.shared_address(row), src + row.global);
  });
}

// Brings this block's tile into shared memory, and returns the thread's column of the store.
template <int kUnits>
__device__ TileColumn<kUnits> load_tile(const Tiling& tiling, const std::byte* tensor,
                                        const std::byte* arena) {
  const int shared = shared_start();
  fill_row_table(tiling, tiling.load, shared, arena, thread_index());
  fill_row_table(tiling, tiling.store, shared, nullptr, kTileThreads - 1 - thread_index());
  const TileColumn<1> own(tiling.load, tiling.swizzle, shared);
  const std::byte* src = tensor + own.units[0].global;
  barrier();
  const int bytes = tiling.load.access_units * tiling.src_unit;
  if (bytes == 16) load_wide<16>(own, src);
  if (bytes == 8) load_wide<8>(own, src);
  if (bytes == 4) load_wide<4>(own, src);
  if (bytes == 2) load_narrow<uint16_t>(own, src);
  if (bytes == 1) load_narrow<uint8_t>(own, src);
  const TileColumn<kUnits> column(tiling.store, tiling.swizzle, shared);
  finish_copies_to_shared();
  barrier();
  return column;
}

template <class T, int kUnits>
RESTRIDE_KERNEL(kTileThreads)
void copy_tiles(const Pointers pointers, const __grid_constant__ Tiling tiling,
                const __grid_constant__ ArenaArgument<kSmallTileArena> arena) {
  const TileColumn<kUnits> own = load_tile<kUnits>(tiling, pointers.src, arena.bytes);
  std::byte* dst = pointers.dst + own.units[0].global;
  own.for_each_row(
      [&](const TileRow& row) { store_as(dst + row.global, own.template read<T>(row)); });
}

// A thread keeps its scales and biases for as long as its rows use the same ones.
template <class Number, int kUnits>
class KeptAffines {
 public:
  __device__ KeptAffines(const Operands<Number>& operands, const TileColumn<kUnits>& own)
      : operands_(operands) {
    RESTRIDE_UNROLL
    for (int i = 0; i < kUnits; ++i) {
      indices_[i] = own.units[i].scale;
      are_alike_ = are_alike_ && indices_[i] == indices_[0];
    }
  }

  __device__ const Pack<Affine<Number>, kUnits>& of(const TileRow& row) {
    if (row.scale == row_scale_) return affines_;
    row_scale_ = row.scale;
    RESTRIDE_UNROLL
    for (int i = 0; i < kUnits; ++i) {
      affines_.at[i] = i > 0 && are_alike_ ? affines_.at[0] : operands_.at(indices_[i] + row.scale);
    }
    return affines_;
  }

 private:
  Operands<Number> operands_;
  int indices_[kUnits];
  bool are_alike_ = true;
  int row_scale_ = INT32_MIN;
  Pack<Affine<Number>, kUnits> affines_;
};

template <class Number, int kUnits, class Argument>
RESTRIDE_KERNEL(kTileThreads)
void convert_tiles(const Pointers pointers, const __grid_constant__ Tiling tiling,
                   const __grid_constant__ Converter converter,
                   const __grid_constant__ Argument arena) {
  constexpr int kRows = sizeof(Number) == 4 ? 2 : 1;
  const TileColumn<kUnits> own = load_tile<kUnits>(tiling, pointers.src, arena.bytes);
  std::byte* dst = pointers.dst + own.units[0].global;
  KeptAffines<Number, kUnits> affines({converter, arena.bytes}, own);
  own.template for_each_batch<kRows>([&](const TileRow(&rows)[kRows]) {
    convert<Number, kRows, kUnits>(
        converter, [&](int i) { return rows[i].has(own.position); },
        [&](auto type, int i) { return own.template read<decltype(type)>(rows[i]); },
        [&](int i) -> const auto& { return affines.of(rows[i]); },
        [&](int i, const auto& results) { store_as(dst + rows[i].global, results); });
  });
}

}  // namespace restride::cuda
