// Finds the boxes of a pass whose short runs lie side by side, such as three planes that become
// pixels, or a row and its margins. One at a time, each would write a little of every cache line.
#pragma once

#include <span>

#include "backends/cpu/stage.hpp"
#include "plan/pass.hpp"

namespace restride::cpu {

// How such boxes put a tile together in scratch memory.
enum class Gathering {
  None,
  Pixels,  // As it lies in the destination, so that it can be streamed.
  Planes,  // With a row for each unit of the pixel, so that no box has short runs. A move turns it.
};

// Boxes that fill a pixel of so many bytes between them, and share the loops outside it.
struct Group {
  std::span<const BoxCopy> boxes;
  Gathering gathering = Gathering::None;
  int64_t pixel_bytes = 0;
  int64_t unit_bytes = 0;
  Loops outer = {};  // With the destination's strides.
};

// The group that starts with the first of these boxes, which are in the destination's order. Mostly
// that is the one box alone.
Group find_group(std::span<const BoxCopy> boxes, bool streams, std::optional<Gathering> forced);

// What so many bytes of a box's destination take at most, as any type on their way.
int64_t widest_bytes(const BoxCopy& box, int64_t dst_bytes);

// A box's loops, and the bytes of its element as one more unless it converts.
Loops loops_of(const BoxCopy& box);

// The same, split so that the first are the group's outer loops.
std::optional<Loops> loops_in(const Loops& outer, const BoxCopy& box);

}  // namespace restride::cpu
