// The way that a tile takes from the source to the destination. Most tiles need only the kernel:
//
//   gather --> convert --> kernel --> convert --> stream, or write out
//
// Each part hands the tile to the next in the L1 cache. A conversion stands on the side of the
// kernel that leaves it the narrower elements, and replaces a kernel that would only copy rows.
#pragma once

#include <optional>

#include "backends/cpu/converter.hpp"
#include "backends/cpu/tiling.hpp"

namespace restride::cpu {

// The copy that is left for a kernel.
CopyPlan kernel_part(const Loops& tile, const Strategy& strategy);

// The sources of a bundle lie anywhere, and a kernel knows only one. So each source's part of a
// tile is first copied to scratch memory, where the parts lie one after another.
class SourceGather {
 public:
  SourceGather(const Loops& tile, const Strategy& strategy);

  const std::byte* run(const std::byte* const* sources, int64_t offset, Scratch& scratch) const;

 private:
  SourceSpace space_;
  Loop across_;
  TileFunction copy_part_;
};

// All that is done to tiles of one shape.
class TileProgram {
 public:
  // `kernel` runs the tile's kernel_part.
  TileProgram(Loops tile, const Strategy& strategy, TileFunction kernel);

  bool has_shape(const Loops& tile) const;

  void run(const std::byte* const* sources, int64_t offset, std::byte* dst, int64_t first_index,
           Workspace& workspace, Prefetcher& prefetcher) const;

 private:
  Loops tile_;
  std::optional<SourceGather> gather_;
  std::optional<Converter> convert_before_;
  int64_t converted_start_ = 0;  // Where the first element lies, since some loops run backwards.
  TileFunction kernel_;
  std::optional<Converter> convert_after_;
  // A tile that ends in scratch memory is either streamed, or written out by a second kernel.
  StreamRoutine stream_ = nullptr;
  StreamJob stream_job_;
  TileFunction write_out_;
};

}  // namespace restride::cpu
