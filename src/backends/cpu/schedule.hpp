// How a pass is run on the CPU, as plain data. `make_schedule` is the only place that decides.
//
// A group of boxes is cut into tiles that suit the L1 cache. Tiles make blocks, which have long
// runs on both sides and are what the threads share. Groups that reach into each other's stretch of
// the destination are a region, and take turns in bands, so that a cache line which they share is
// still in the cache when the second writes it.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/groups.hpp"
#include "backends/cpu/settings.hpp"
#include "backends/cpu/tuning.hpp"

namespace restride::cpu {

// At most two loops are cut midway. The last tile along each is between 0.5 and 1.5 times as long
// as the others. So tiles have at most four shapes, and none is too thin for a vector.
inline constexpr int kMaxShapes = 4;

// A loop over tiles.
struct Cut {
  int loop;  // Its place among the loops of the box, or the outer ones of the group.
  int64_t count;
  int64_t in_block;
  int shape_bit;        // Is set in the last tile's shape; 0 if that is like the others.
  int64_t slot_stride;  // Through the partial lines of a stream.
};

// What one box does for each tile. The last of a group that gathers has no box, and writes the
// tile.
struct Copy {
  struct Route {
    int first = 0;  // In Schedule::stages.
    int end = 0;
  };
  Loops grid;  // The strides of each cut.
  std::array<Route, kMaxShapes> routes = {};
  std::string_view kernel = {};
  int64_t src_reach = 0;  // How far past its first element the source may be read.
  bool looks_up_tiles = false;
};

// How a group is cut. Groups of one shape share it.
struct Tiling {
  Settings settings;
  SmallVector<Cut, 4> cuts;      // From the outermost.
  SmallVector<int64_t, 6> tile;  // The main tile's extents.
  int64_t block_count = 1;
  int64_t src_lead = 0;  // How many tiles ahead each side is prefetched.
  int64_t dst_lead = 0;
  int first_copy = 0;  // In Schedule::copies.
  int copy_count = 0;
};

struct Schedule {
  struct Part {
    std::span<const BoxCopy> boxes;
    int tiling;
  };
  struct Region {
    int first;  // In `parts`.
    int end;
    int64_t start;  // The bytes that the regions before it write.
    int64_t bytes;
    int64_t band_bytes;
  };

  Tuning tuning;
  int64_t bytes = 0;  // That it writes.
  int64_t tasks = 0;  // At most, for each thread.
  bool uses_scratch = false;
  bool streams = false;
  SmallVector<Region, 1> regions;
  SmallVector<Part, 1> parts;
  SmallVector<Tiling, 1> tilings;
  SmallVector<Copy, 1> copies;
  Stages stages;
};

// Fills an empty schedule, which refers to the boxes. It sorts those and widens their constants.
// False if a forced kernel refuses a box, or if no memory could hold the tensors.
bool make_schedule(std::vector<BoxCopy>& boxes, const Tuning& tuning, const Settings& forced,
                   Schedule& schedule);

// At most 11 ways to force a schedule that differs in structure from this one.
std::vector<std::string> alternatives_to(const Schedule& schedule);

}  // namespace restride::cpu
