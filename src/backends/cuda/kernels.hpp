// What plain C++ sees of the code that nvcc compiles.
#pragma once

#include <span>

#include "backends/cuda/byte_matrix.hpp"
#include "backends/cuda/general.hpp"
#include "backends/cuda/tiling.hpp"

namespace restride::cuda {

void launch_general(const Rounds& rounds, const Arena& arena, bool in_doubles, int64_t blocks,
                    const Queue& queue);

void launch_tiles(const Pointers& pointers, const Tiling& tiling, const Arena& arena,
                  const Queue& queue);
void launch_tiles(const Pointers& pointers, const Tiling& tiling, const Arena& arena,
                  const Converter& converter, bool in_doubles, const Queue& queue);

void launch_byte_matrices(const Pointers& pointers, const ByteMatrices& matrices,
                          const Queue& queue);

IndexFunction prepare_sparse(const IndexPlan& plan, const Device& gpu);

// As DeviceTables. The second lowers `first_bad` to the number of the first bad index.
void launch_put(std::span<const int64_t> entries, std::byte* to, const Queue& queue);
void launch_check(const std::byte* indices, int64_t count, int64_t axis_size, std::byte* first_bad,
                  const Queue& queue);

// The lowest compute capability that the kernels were compiled for, such as 80 for 8.0.
int oldest_architecture();

}  // namespace restride::cuda
