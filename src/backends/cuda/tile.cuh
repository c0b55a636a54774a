// Transposes, small repeated permutations, short odd runs and conversions, through shared memory.
// tiling.hpp tells how.
#pragma once

#include "backends/cuda/general.cuh"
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
  const auto size_along = [&](const Cut& cut) {
    const bool last = cut.tiles.advance(item, tile.origin) + 1 == cut.tiles.extent.value;
    return last ? cut.last_size : cut.size;
  };
  tile.first_size = size_along(tiling.cuts[0]);
  tile.second_size = size_along(tiling.cuts[1]);
  RESTRIDE_NO_UNROLL
  for (int depth = 0; depth < tiling.outer.depth; ++depth) {
    tiling.outer.steps[depth].advance(item, tile.origin);
  }
  return tile;
}

__device__ inline TileRow describe_row(const TileSide& side, const Tile& tile, uint32_t row) {
  TileOffset offset = side.origin;
  const TileAxis& parts = side.axes[side.column_axes];
  const auto part_size = static_cast<int>(side.axes[side.column_axes - 1].size.value);
  int steps = tile.size(parts.cut, side.divided_size) - parts.advance(row, offset) * part_size;
  RESTRIDE_NO_UNROLL
  for (int i = side.column_axes + 1; i < side.axis_count; ++i) {
    const TileAxis& axis = side.axes[i];
    if (axis.advance(row, offset) >= tile.size(axis.cut, INT32_MAX)) steps = 0;
  }
  return {offset.global, static_cast<uint16_t>(offset.shared),
          static_cast<uint16_t>(steps > 0 ? steps * side.inner_units : 0), offset.scale};
}

__device__ inline int row_entry(const TileSide& side, int row) {
  return side.table + row * static_cast<int>(sizeof(TileRow));
}

__device__ inline void fill_row_table(const TileSide& side, const Tile& tile) {
  RESTRIDE_NO_UNROLL
  for (auto row = static_cast<int>(thread_index()); row < side.rows; row += kTileThreads) {
    store_shared(row_entry(side, row), bit_cast<uint4>(describe_row(side, tile, row)));
  }
}

// A thread's share of one side: one column, in every rows_per_pass-th row.
struct Lane {
  const TileSide& side;
  uint32_t position;  // Of the column's first unit.
  int first_row;

  __device__ static Lane of(const TileSide& side) {
    uint32_t row = thread_index();
    const uint32_t column = side.columns.take_digit(row);
    const bool idle = static_cast<int>(row) >= side.rows_per_pass;
    return {side, column * side.access_units, idle ? side.rows : static_cast<int>(row)};
  }

  // Calls use(row) if the row has this column.
  template <class Use>
  __device__ void visit(int index, const Use& use) const {
    const auto row = bit_cast<TileRow>(load_shared<uint4>(row_entry(side, index)));
    if (position < row.units) use(row);
  }

  template <class Use>
  __device__ void for_each_row(const Use& use) const {
    RESTRIDE_NO_UNROLL
    for (int index = first_row; index < side.rows; index += side.rows_per_pass) visit(index, use);
  }
};

// Accesses too narrow for an asynchronous copy pass through registers, several rows at a time.
template <class T>
__device__ void load_narrow(const Lane& lane, const std::byte* src, int shared, Swizzle swizzle) {
  constexpr int kRows = 8;
  const int step = lane.side.rows_per_pass;
  RESTRIDE_NO_UNROLL
  for (int first = lane.first_row; first < lane.side.rows; first += kRows * step) {
    T words[kRows] = {};
    int targets[kRows];
    RESTRIDE_UNROLL
    for (int i = 0; i < kRows; ++i) {
      targets[i] = -1;
      if (first + i * step >= lane.side.rows) continue;
      lane.visit(first + i * step, [&](const TileRow& row) {
        words[i] = load<T>(src + row.global);
        targets[i] = shared + row.shared;
      });
    }
    RESTRIDE_UNROLL
    for (int i = 0; i < kRows; ++i) {
      if (targets[i] >= 0) store_shared(swizzle(targets[i]), words[i]);
    }
  }
}

template <int kBytes>
__device__ void load_wide(const Lane& lane, const std::byte* src, int shared, Swizzle swizzle) {
  lane.for_each_row([&](const TileRow& row) {
    start_copy_to_shared<kBytes>(swizzle(shared + row.shared), src + row.global);
  });
  finish_copies_to_shared();
}

// Brings this block's tile into shared memory, and returns where it starts.
__device__ inline Place load_tile(const Tiling& tiling, const std::byte* tensor) {
  const Tile tile = find_tile(tiling);
  fill_row_table(tiling.load, tile);
  fill_row_table(tiling.store, tile);
  const Lane lane = Lane::of(tiling.load);
  const TileOffset column = tiling.load.column_offset(lane.position);
  const std::byte* src = tensor + (tile.origin.src + column.global);
  barrier();
  const int bytes = tiling.load.access_units * tiling.src_unit;
  if (bytes == 16) load_wide<16>(lane, src, column.shared, tiling.swizzle);
  if (bytes == 8) load_wide<8>(lane, src, column.shared, tiling.swizzle);
  if (bytes == 4) load_wide<4>(lane, src, column.shared, tiling.swizzle);
  if (bytes == 2) load_narrow<uint16_t>(lane, src, column.shared, tiling.swizzle);
  if (bytes == 1) load_narrow<uint8_t>(lane, src, column.shared, tiling.swizzle);
  barrier();
  return tile.origin;
}

// The units that one thread collects from shared memory for each of its stores.
template <int kUnits>
struct Gather {
  TileOffset units[kUnits];
  Swizzle swizzle;

  __device__ Gather(const Lane& lane, Swizzle order) : swizzle(order) {
    uint32_t positions[kUnits];
    RESTRIDE_UNROLL
    for (int i = 0; i < kUnits; ++i) positions[i] = lane.position + i;
    RESTRIDE_NO_UNROLL
    for (int axis = 0; axis < lane.side.column_axes; ++axis) {
      RESTRIDE_UNROLL
      for (int i = 0; i < kUnits; ++i) lane.side.axes[axis].advance(positions[i], units[i]);
    }
  }

  template <class T>
  __device__ T unit(const TileRow& row, int i) const {
    return bit_cast<T>(load_shared<Word<sizeof(T)>>(swizzle(row.shared + units[i].shared)));
  }
};

template <class T, int kUnits>
RESTRIDE_KERNEL(kTileThreads)
void copy_tiles(const Ends ends, const __grid_constant__ Tiling tiling) {
  const Place origin = load_tile(tiling, ends.src);
  const Lane lane = Lane::of(tiling.store);
  const Gather<kUnits> gather(lane, tiling.swizzle);
  std::byte* dst = ends.dst + (origin.dst + gather.units[0].global);
  lane.for_each_row([&](const TileRow& row) {
    Pack<T, kUnits> pack;
    RESTRIDE_UNROLL
    for (int i = 0; i < kUnits; ++i) pack.at[i] = gather.template unit<T>(row, i);
    store_as(dst + row.global, pack);
  });
}

template <class Table, int kUnits>
RESTRIDE_KERNEL(kTileThreads)
void convert_tiles(const Ends ends, const __grid_constant__ Tiling tiling,
                   const __grid_constant__ Table table) {
  const Place origin = load_tile(tiling, ends.src);
  const Lane lane = Lane::of(tiling.store);
  const Gather<kUnits> gather(lane, tiling.swizzle);
  std::byte* dst = ends.dst + (origin.dst + gather.units[0].global);
  // A warp reads different arguments one after another, so they are kept while they stay the same.
  Affine affines[kUnits];
  int affines_row = INT32_MIN;
  lane.for_each_row([&](const TileRow& row) {
    if (row.scale != affines_row) {
      affines_row = row.scale;
      RESTRIDE_UNROLL
      for (int i = 0; i < kUnits; ++i) {
        affines[i] = table.at(origin.scale + row.scale + gather.units[i].scale);
      }
    }
    float x[kUnits];
    with_number(table.from, [&](auto type) {
      RESTRIDE_UNROLL
      for (int i = 0; i < kUnits; ++i)
        x[i] = to_float(gather.template unit<decltype(type)>(row, i));
    });
    with_number(table.to, [&](auto type) {
      Pack<decltype(type), kUnits> pack;
      RESTRIDE_UNROLL
      for (int i = 0; i < kUnits; ++i)
        pack.at[i] = from_float<decltype(type)>(affines[i].apply(x[i]));
      store_as(dst + row.global, pack);
    });
  });
}

inline void launch_tiles(const CopyPlan& plan, const Tiling& tiling, const Ends& ends,
                         const Queue& queue) {
  const Grid grid{tiling.count, kTileThreads, tiling.shared_bytes};
  const bool packs = tiling.store.access_units > 1;
  if (plan.conversion) {
    return with_table(*plan.conversion, [&]<class Table>(const Table& table) {
      const auto kernel =
          packs ? convert_tiles<Table, units_per_store(sizeof(float))> : convert_tiles<Table, 1>;
      launch(kernel, grid, queue, ends, tiling, table);
    });
  }
  with_word(tiling.src_unit, [&]<class T>(T /*word*/) {
    const auto kernel = packs ? copy_tiles<T, units_per_store(sizeof(T))> : copy_tiles<T, 1>;
    launch(kernel, grid, queue, ends, tiling);
  });
}

inline void plan_and_launch_tiles(const CopyPlan& plan, const Ends& ends, const Queue& queue) {
  const std::optional<Tiling> tiling = plan_tiling(plan, low_bits(ends.src), low_bits(ends.dst));
  if (!tiling) return launch_general(plan, ends, queue);
  launch_tiles(plan, *tiling, ends, queue);
}

inline CopyFunction prepare_tile(const CopyPlan& plan, const Device& gpu) {
  if (has_too_many_scales(plan)) return prepare_in_slices(plan, gpu, prepare_tile);
  const std::optional<Tiling> aligned = plan_tiling(plan, 0, 0);
  if (!aligned) return {};
  return [&plan, tiling = *aligned, device = index_of(gpu)](const KernelArgs& args) {
    const Ends ends = Ends::of(args);
    const Queue queue{device, args.stream};
    if (ends.alignment() < kWidestAccess) return plan_and_launch_tiles(plan, ends, queue);
    launch_tiles(plan, tiling, ends, queue);
  };
}

}  // namespace restride::cuda
