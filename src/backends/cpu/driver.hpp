// The one driver of every CPU copy. It cuts the copy into blocks and shares them among threads.
// Each tile of a block then takes its route.
#pragma once

#include <span>

#include "backends/cpu/tiling.hpp"
#include "restride/device.hpp"

namespace restride::cpu {

struct TiledChoice {
  const TileKernel* kernel = nullptr;
  CopyFunction function;
};

// Prepares the copy with the first of these kernels that accepts its main tile, or returns an
// empty choice. The tiles at the edges, which have other shapes, may get any kernel.
TiledChoice prepare_tiled_copy(const CopyPlan& plan, std::span<const TileKernel> kernels);

// Runs the blocks [begin, end) on the calling thread. It takes one source for each box of a bundle.
using BlockFunction = std::function<void(const std::byte* const* sources, std::byte* dst,
                                         int64_t begin, int64_t end)>;

// A copy that is a part of a larger job, and so leaves the threads to its caller.
struct BlockedCopy {
  const TileKernel* kernel = nullptr;
  BlockFunction run;
  int64_t block_count = 1;
  const Simd* streamer = nullptr;  // Null unless the blocks stream.
};

// The plan must fit an address space, and one of the kernels must accept it.
BlockedCopy prepare_blocks(const CopyPlan& plan, const Surroundings& around,
                           std::span<const TileKernel> kernels);

// A thread that has run blocks which stream must call this before their output is read.
void finish_streaming(const Simd& streamer);

// A plan may describe tensors that no memory could hold. Below this size, rounding a length up or
// taking a multiple of a stride cannot overflow.
inline constexpr int64_t kMostSpanBytes = int64_t{1} << 56;

bool fits_an_address_space(const CopyPlan& plan);

}  // namespace restride::cpu
