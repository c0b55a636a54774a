// A copy as tiles that go through shared memory, one tile for each block.
//
// A tile is made of units: elements, or equal parts of one. It spans the loops that are innermost
// in the source and those that are innermost in the destination, so both sides see long runs,
// however short each loop is. It lies in shared memory in the source's order, and what the source
// repeats lies there once. The sources of a bundle are one more loop, with a table stride.
//
// Each side sees the tile as rows and columns. A thread keeps one column, whose offsets it holds in
// registers, and takes the offsets of each row from a table that the block fills first. So the
// divisions are paid once for a row or a column, and not for each unit.
#pragma once

#include <cstdint>
#include <optional>

#include "backends/cuda/converter.hpp"
#include "backends/cuda/walk.hpp"

namespace restride::cuda {

inline constexpr int kTileThreads = 256;
inline constexpr int kMaxTileAxes = 12;

// The tile covers each of its loops whole, except for at most two, which it cuts.
inline constexpr int kCuts = 2;
inline constexpr int kNotCut = -1;

struct Cut {
  WalkLoop tiles;
  int size = 1;
  int last_size = 1;

  // Takes this cut's digit off a tile's number, moves `origin` by it, and returns the tile's size.
  __host__ __device__ int advance(uint32_t& item, Place& origin) const {
    return tiles.advance(item, origin) + 1 == tiles.extent.value ? last_size : size;
  }
};

// A place in a tile: in bytes of one side's tensor and of shared memory, among the scales,
// and among the sources of a bundle.
struct TileOffset {
  int64_t global = 0;
  int shared = 0;
  int scale = 0;
  int source = 0;
};

struct TileAxis {
  Divider<uint32_t> size;
  int cut = kNotCut;
  TileOffset stride;

  // Takes this axis's digit off `item`, and moves `offset` by it.
  __host__ __device__ int advance(uint32_t& item, TileOffset& offset) const {
    const uint32_t steps = size.take_digit(item);
    const auto digit = static_cast<int>(steps);
    offset.global += steps * stride.global;
    offset.shared += digit * stride.shared;
    offset.scale += digit * stride.scale;
    offset.source += digit * stride.source;
    return digit;
  }
};

// The first `column_axes` axes make the columns, and the others make the rows. The last column axis
// and the first row axis are the two digits of one loop, which may be too long for a row.
struct TileSide {
  TileAxis axes[kMaxTileAxes + 1];
  int axis_count = 0;
  int column_axes = 0;
  int divided_size = 1;  // Of that loop, in the tile.
  int inner_units = 1;   // In one position of that loop.
  int access_units = 1;  // In a column.
  int rows = 1;
  int rows_at_once = 1;
  Divider<uint32_t> columns;
  TileOffset origin;
  int table = 0;  // Where in shared memory its TileRows are. An empty one follows them.
};

struct alignas(16) TileRow {
  int64_t global = 0;
  int scale = 0;
  // The high half says how many of its units lie inside the tensor, and the low half where in
  // shared memory it starts. Members of 16 bits would cost instructions in every row.
  uint32_t units_and_shared = 0;

  __device__ bool has(uint32_t position) const {
    return (position << 16 | 0xffff) < units_and_shared;
  }
  __device__ int shared() const { return static_cast<int>(units_and_shared & 0xffff); }
};

// Avoids bank conflicts as padding would, but for any shape of tile and without loss of alignment.
// Higher bits of a loaded piece's offset move it within its 128 bytes, which span all the banks.
struct Swizzle {
  int shift = 0;
  int mask = 0;

  __host__ __device__ int operator()(int offset) const { return offset ^ (offset >> shift & mask); }
};

struct Tiling {
  TileSide load;
  TileSide store;
  Cut cuts[kCuts];
  Walk outer;
  int src_unit = 1;  // In bytes.
  Swizzle swizzle;
  int shared_bytes = 0;
  int64_t count = 1;
};

// How many units one store holds, where alignment allows more than one.
constexpr int units_per_store(int unit_bytes) { return std::min(4, kWidestAccess / unit_bytes); }

// A conversion stores this many results at once, or one.
inline constexpr int kResultsPerStore = 4;

// The arena starts with how far each source lies from the first. Scales may follow.
inline constexpr int kSmallTileArena = 2048;
inline constexpr int kLargeTileArena = kSmallTileArena + kMaxOperandBytes;

// The low four bits of a copy's addresses.
struct LowBits {
  int src = 0;
  int dst = 0;
  int spread = 0;  // Those in which a bundle's sources differ.

  friend bool operator==(const LowBits&, const LowBits&) = default;
};

// Empty if tiles do not suit the plan.
std::optional<Tiling> plan_tiling(const CopyPlan& plan, const LowBits& addresses);

// All tiles share one width of access, so a ragged last tile narrows it for the others. Where that
// happens to a large copy, this gives the loop to blame, with the extent that is better kept.
std::optional<Loop> without_tail(const CopyPlan& plan, const LowBits& addresses,
                                 const Tiling& whole);

}  // namespace restride::cuda
