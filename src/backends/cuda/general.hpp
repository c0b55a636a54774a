// Any boxes, many in one launch, straight from their sources to their destinations. Threads follow
// the destination's order, so their stores are as dense as it is. Loads may be scattered.
//
// A box is made of units: the elements of a conversion, or else words of up to 4 bytes. Its
// innermost loop is cut into items of four units. They lie where one aligned store can write them,
// so the first and the last may stick out. Up to 64 items make a row.
//
// As in a tile, a block first fills a table of its rows, and each thread then keeps one column.
#pragma once

#include <span>

#include "backends/cuda/arena.hpp"
#include "backends/cuda/runtime.hpp"
#include "backends/cuda/walk.hpp"
#include "runtime/prepared_pass.hpp"

namespace restride::cuda {

inline constexpr int kGeneralThreads = 256;
inline constexpr int kItemUnits = 4;
inline constexpr int kRowBytes = 32;  // In the table.

// So that the numbers of a box's rows fit a Divider.
inline constexpr int64_t kMaxBoxBytes = 1 << 30;
inline constexpr int kMaxConstantBytes = 1024;

// How a box finds the indices of a take.
struct IndexTable {
  const std::byte* first = nullptr;  // The box's first entry.
  Lookup lookup;
};

struct Box {
  const std::byte* src = nullptr;  // Null for a fill.
  std::byte* dst = nullptr;
  WalkLoop inner;  // It counts rows, but its strides are from one unit to the next.
  Divider<uint32_t> columns;
  int length = 0;           // Of that loop, in units.
  uint32_t rows = 0;        // In all,
  uint32_t round_rows = 0;  // in a round,
  uint16_t block_rows = 0;  // and in a block.
  uint16_t rows_at_once = 0;
  // Where its other parts lie in the arena, or 0.
  uint16_t loops = 0;
  uint16_t constant = 0;
  uint16_t converter = 0;
  uint16_t table = 0;
  uint8_t depth = 0;
  uint8_t src_unit = 1;  // In bytes.
  uint8_t dst_unit = 1;
  uint8_t skew_mask = 0;  // The bits of that loop's address by which its first item sticks out.
  bool is_aligned = true;
  // Long runs that are less aligned than words. Units are then bytes, and an item has 16.
  bool has_shifted_runs = false;
};

// Boxes that lie between each other, as rows and their margins do, write parts of the same sectors.
// So all go forward together, in rounds that suit the L2 cache, where those parts then meet.
// The arena starts with the first block of each box in a round.
struct Rounds {
  Divider<uint32_t> blocks = {};  // In each round.
  int box_count = 0;
  int boxes = 0;  // Where they lie in the arena.
};

// Whether a fill's constant fits an arena.
bool fits_a_launch(const std::vector<std::byte>& constant);

// The most that a box adds to an arena.
int arena_bytes(const BoxCopy& box);

// The boxes must fit one arena, and their conversions agree on needs_doubles.
void run_general(std::span<const BoxCopy> boxes, const PassArgs& args, const Queue& queue);

}  // namespace restride::cuda
