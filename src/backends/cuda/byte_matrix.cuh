// The kernel for unaligned matrices of bytes. byte_matrix.hpp says why they have their own.
#pragma once

#include "backends/cuda/byte_matrix.hpp"
#include "backends/cuda/hardware.cuh"

namespace restride::cuda {

inline constexpr int kTileWarps = kTileThreads / kWarpThreads;
inline constexpr int kBytesPerLane = kByteTileSide / kWarpThreads;  // In one row of a tile.
// One word more than a row, so that a column lies in all the banks.
inline constexpr int kByteTilePitch = kByteTileSide + 4;

struct ByteTile {
  int rows;
  int columns;
  int shared;
  int warp = static_cast<int>(thread_index()) / kWarpThreads;
  int lane = static_cast<int>(thread_index()) % kWarpThreads;

  // A warp reads several rows before it writes one, so that enough bytes are in flight.
  __device__ void load_rows(const std::byte* src, int64_t stride) const {
    constexpr int kRows = 4;
    src += warp * stride + lane;
    RESTRIDE_NO_UNROLL
    for (int first = warp; first < rows; first += kRows * kTileWarps) {
      uint8_t bytes[kRows][kBytesPerLane] = {};
      RESTRIDE_UNROLL
      for (int i = 0; i < kRows; ++i, src += kTileWarps * stride) {
        RESTRIDE_UNROLL
        for (int k = 0; k < kBytesPerLane; ++k) {
          if (first + i * kTileWarps < rows && lane + k * kWarpThreads < columns) {
            bytes[i][k] = load<uint8_t>(src + int64_t{k} * kWarpThreads);
          }
        }
      }
      RESTRIDE_UNROLL
      for (int i = 0; i < kRows; ++i) {
        RESTRIDE_UNROLL
        for (int k = 0; k < kBytesPerLane; ++k) {
          store_shared(at(first + i * kTileWarps, lane + k * kWarpThreads), bytes[i][k]);
        }
      }
    }
  }

  __device__ void store_columns(std::byte* dst, int64_t stride) const {
    dst += warp * stride + lane;
    for (int column = warp; column < columns; column += kTileWarps, dst += kTileWarps * stride) {
      RESTRIDE_UNROLL
      for (int k = 0; k < kBytesPerLane; ++k) {
        const int row = lane + k * kWarpThreads;
        if (row >= rows) continue;
        store(dst + int64_t{k} * kWarpThreads, load_shared<uint8_t>(at(row, column)));
      }
    }
  }

  __device__ int at(int row, int column) const { return shared + row * kByteTilePitch + column; }
};

// A template only so that a header may define it.
template <class Matrices>
RESTRIDE_KERNEL(kTileThreads)
void transpose_bytes(const Pointers pointers, const __grid_constant__ Matrices matrices) {
  uint32_t item = block_index();
  Place origin;
  const int columns = matrices.columns.advance(item, origin);
  const int rows = matrices.rows.advance(item, origin);
  RESTRIDE_NO_UNROLL
  for (int depth = 0; depth < matrices.outer.depth; ++depth) {
    matrices.outer.loops[depth].advance(item, origin);
  }
  const ByteTile tile{rows, columns, shared_start()};
  tile.load_rows(pointers.src + origin.src, matrices.src_row_stride);
  barrier();
  tile.store_columns(pointers.dst + origin.dst, matrices.dst_column_stride);
}

}  // namespace restride::cuda
