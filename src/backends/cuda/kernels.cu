// The one file that nvcc compiles, since it parses the standard headers anew for each architecture.
#include "backends/cuda/kernels.hpp"

#include "backends/cuda/byte_matrix.cuh"
#include "backends/cuda/general.cuh"
#include "backends/cuda/index_table.cuh"
#include "backends/cuda/sparse.cuh"
#include "backends/cuda/tile.cuh"

namespace restride::cuda {
namespace {

Grid grid_of(const Tiling& tiling) { return {tiling.count, kTileThreads, tiling.shared_bytes}; }

template <class Number, class Argument>
auto tile_converter(const Tiling& tiling) {
  return tiling.store.access_units > 1 ? convert_tiles<Number, kResultsPerStore, Argument>
                                       : convert_tiles<Number, 1, Argument>;
}

}  // namespace

void launch_general(const Rounds& rounds, const Arena& arena, bool in_doubles, int64_t blocks,
                    const Queue& queue) {
  with_argument(arena, [&]<class Argument>(const Argument& argument) {
    launch(in_doubles ? move_boxes<double, Argument> : move_boxes<float, Argument>,
           {blocks, kGeneralThreads, kGeneralThreads * kRowBytes}, queue, rounds, argument);
  });
}

void launch_tiles(const Pointers& pointers, const Tiling& tiling, const Arena& arena,
                  const Queue& queue) {
  with_word(tiling.src_unit, [&]<class T>(T /*word*/) {
    const auto kernel = tiling.store.access_units > 1 ? copy_tiles<T, units_per_store(sizeof(T))>
                                                      : copy_tiles<T, 1>;
    launch(kernel, grid_of(tiling), queue, pointers, tiling, ArenaArgument<kSmallTileArena>(arena));
  });
}

void launch_tiles(const Pointers& pointers, const Tiling& tiling, const Arena& arena,
                  const Converter& converter, bool in_doubles, const Queue& queue) {
  const auto launch_with = [&]<class Argument>(const Argument& argument) {
    const auto kernel = in_doubles ? tile_converter<double, Argument>(tiling)
                                   : tile_converter<float, Argument>(tiling);
    launch(kernel, grid_of(tiling), queue, pointers, tiling, converter, argument);
  };
  with_argument<kSmallTileArena, kLargeTileArena>(arena, launch_with);
}

void launch_byte_matrices(const Pointers& pointers, const ByteMatrices& matrices,
                          const Queue& queue) {
  const Grid grid{matrices.tiles, kTileThreads, kByteTileSide * kByteTilePitch};
  launch(transpose_bytes<ByteMatrices>, grid, queue, pointers, matrices);
}

IndexFunction prepare_sparse(const IndexPlan& plan, const Device& gpu) {
  return [program = SparseProgram::of(plan), &gpu](const KernelArgs& args) {
    return run_sparse(program, gpu, args);
  };
}

void launch_put(std::span<const int64_t> entries, std::byte* to, const Queue& queue) {
  constexpr size_t kMostEntries = kLargeArena / sizeof(int64_t);
  for (size_t done = 0; done < entries.size(); done += kMostEntries) {
    const auto count = static_cast<int>(std::min(entries.size() - done, kMostEntries));
    Arena arena;
    arena.add(&entries[done], count * sizeof(int64_t));
    with_argument(arena, [&]<class Argument>(const Argument& argument) {
      launch(write_entries<Argument>, {divide_up(count, kIndexThreads), kIndexThreads}, queue,
             to + done * sizeof(int64_t), count, argument);
    });
  }
}

void launch_check(const std::byte* indices, int64_t count, int64_t axis_size, std::byte* first_bad,
                  const Queue& queue) {
  launch(check_entries<kIndexThreads>, {divide_up(count, kIndexThreads), kIndexThreads}, queue,
         indices, count, axis_size, first_bad);
}

int oldest_architecture() { return kArchitectures[0] / 10; }

}  // namespace restride::cuda
