// What everyone who cuts, sorts or lays out the loops of a copy needs.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/small_vector.hpp"
#include "restride/copy_plan.hpp"

namespace restride {

// Which of a loop's strides is meant, such as &Loop::src_stride.
using Side = int64_t Loop::*;

// A place in all that a loop moves through.
struct Offsets {
  int64_t src = 0;
  int64_t dst = 0;
  int64_t scale = 0;
  int64_t table = 0;

  void advance(const Loop& loop, int64_t steps) {
    src += steps * loop.src_stride;
    dst += steps * loop.dst_stride;
    scale += steps * loop.scale_stride;
    table += steps * loop.table_stride;
  }
};

// `extent` steps, each of which is `times` of the loop's.
inline Loop multiple_of(const Loop& loop, int64_t times, int64_t extent) {
  return {extent, loop.src_stride * times, loop.dst_stride * times, loop.scale_stride * times,
          loop.table_stride * times};
}

// Walks a loop from its other end.
inline void reverse(Loop& loop, Offsets& start) {
  start.advance(loop, loop.extent - 1);
  loop = multiple_of(loop, -1, loop.extent);
}

inline int64_t element_count(std::span<const Loop> loops) {
  int64_t count = 1;
  for (const Loop& loop : loops) count *= loop.extent;
  return count;
}

// There are few loops, and mostly they are sorted already. Equal items keep their order.
template <class T, class Less>
void sort_few(std::span<T> items, const Less& less) {
  for (size_t i = 1; i < items.size(); ++i) {
    for (size_t at = i; at > 0 && less(items[at], items[at - 1]); --at) {
      std::swap(items[at], items[at - 1]);
    }
  }
}

using LoopOrder = SmallVector<int>;

// The places of the loops, from the shortest stride on a side to the longest. In the source, a loop
// that looks into the table counts as the longest.
inline LoopOrder order_on(Side side, std::span<const Loop> loops) {
  const auto length = [&](int i) {
    const bool jumps = side == &Loop::src_stride && loops[i].table_stride != 0;
    return jumps ? kInt64Max : std::abs(loops[i].*side);
  };
  LoopOrder order;
  for (int i = static_cast<int>(loops.size()) - 1; i >= 0; --i) order.push_back(i);
  sort_few(std::span(order), [&](int a, int b) { return length(a) < length(b); });
  return order;
}

// Lays one side's elements end to end, in the order of the loops.
inline void lay_densely(std::span<Loop> loops, Side side, int64_t element_bytes) {
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    (*loop).*side = std::exchange(element_bytes, element_bytes * loop->extent);
  }
}

// The length of the stretches that one side has without a gap, if the loops are in its order.
inline int64_t run_bytes(std::span<const Loop> loops, Side side, int64_t element_bytes) {
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    if (loop->extent > 1 && (*loop).*side != element_bytes) break;
    element_bytes *= loop->extent;
  }
  return element_bytes;
}

// Drops unit loops, walks the destination forwards and in order, and merges the loops that continue
// each other. Returns how many are left, at the front.
size_t simplify_loops(std::span<Loop> loops, Offsets& start);

// Whether the loop is a run of such elements that is contiguous on both sides.
inline bool is_run(const Loop& loop, int64_t element_bytes) {
  return loop.src_stride == element_bytes && loop.dst_stride == element_bytes &&
         loop.table_stride == 0;
}

}  // namespace restride
