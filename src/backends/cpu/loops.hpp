// Helpers for the loops of a copy, which the driver and the kernels share.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "restride/copy_plan.hpp"

namespace restride::cpu {

// The loops of a copy, a block or a tile, from the outermost in the destination to the innermost.
using Loops = std::vector<Loop>;

// Which of a loop's strides is meant: &Loop::src_stride or &Loop::dst_stride.
using Side = int64_t Loop::*;

struct Offsets {
  int64_t src;
  int64_t dst;
};

// Every loop of a plan at least doubles its elements, of which there are fewer than 2^63. The
// driver adds a loop over the bytes of an element.
inline constexpr size_t kMostLoops = 64;

// The indices of some loops, from the shortest stride on a side to the longest.
class LoopOrder {
 public:
  LoopOrder(const Loops& loops, Side side);

  const uint8_t* begin() const { return indices_; }
  const uint8_t* end() const { return indices_ + size_; }

 private:
  size_t size_;
  uint8_t indices_[kMostLoops];
};

// A simplified plan with these loops, and with neither a conversion nor a fill.
CopyPlan plain_copy(int64_t element_bytes, Loops loops);

// Removes the loop that has this stride on a side. A loop with -stride is reversed first.
std::optional<Loop> take_loop(CopyPlan& plan, Side side, int64_t stride);

// Removes a long inner loop, for a routine to repeat itself over. Its extent is 1 if none is left.
Loop take_repeat(CopyPlan& plan);

// Extends a table of offsets by a loop that is outside those already in it.
void extend_offsets(std::vector<int64_t>& offsets, int64_t extent, int64_t stride);

// The offsets of every element.
std::vector<Offsets> all_offsets(const CopyPlan& plan);

// Calls body(src, dst) at every position of the loops.
template <class Body>
void walk(std::span<const Loop> loops, const std::byte* src, std::byte* dst, const Body& body) {
  if (loops.empty()) return body(src, dst);
  const Loop loop = loops.front();
  for (int64_t i = 0; i < loop.extent; ++i) {
    const std::byte* from = src + i * loop.src_stride;
    std::byte* to = dst + i * loop.dst_stride;
    if (loops.size() == 1) {
      body(from, to);
    } else {
      walk(loops.subspan(1), from, to, body);
    }
  }
}

}  // namespace restride::cpu
