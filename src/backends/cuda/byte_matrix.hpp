// Transposes matrices of bytes whose rows are not aligned, so that each access moves one byte. The
// tile kernel would look up and swizzle an address for each. Here a tile has a fixed shape, and
// nearly every address is a constant away from the last.
#pragma once

#include <optional>

#include "backends/cuda/tiling.hpp"

namespace restride::cuda {

inline constexpr int kByteTileSide = 128;

// Rows and columns are the source's.
struct ByteMatrices {
  Cut columns;
  Cut rows;
  Walk outer;
  int64_t src_row_stride = 0;
  int64_t dst_column_stride = 0;
  int64_t tiles = 0;
};

// Empty if the plan is no such transpose.
std::optional<ByteMatrices> plan_byte_matrices(const CopyPlan& plan);

}  // namespace restride::cuda
