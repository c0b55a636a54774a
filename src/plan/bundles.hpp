// Finds the boxes of a pass whose short runs lie side by side in the output, such as three planes
// that become pixels. One at a time, each of them would write a little of every cache line.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plan/passes.hpp"

namespace restride {

inline constexpr size_t kMaxBundled = 256;

// A bundle's plan sees its boxes' sources as parts of one address space, `stride()` bytes apart. A
// loop with that stride goes from one source to the next.
struct SourceSpace {
  int bits = 0;  // 0 for a single source.

  constexpr bool has_several() const { return bits > 0; }
  constexpr int64_t stride() const { return int64_t{1} << bits; }
  // The box whose source holds this offset. Each reaches less than half a stride to either side.
  constexpr int64_t box_at(int64_t offset) const {
    return has_several() ? (offset + stride() / 2) >> bits : 0;
  }
};

// Boxes that are moved as one copy. Most bundles have a single box.
struct Bundle {
  std::span<const BoxCopy> boxes;
  SourceSpace space = {};
  std::unique_ptr<CopyPlan> joined = {};

  // Its source offsets count from each box's own start. For a bundle of fills, `fill` is the first
  // box's constant.
  const CopyPlan& plan() const { return joined ? *joined : boxes[0].plan; }
};

// Sorts the boxes by where they start in the output. The bundles refer to them, in that order.
std::vector<Bundle> bundle_boxes(std::vector<BoxCopy>& boxes);

}  // namespace restride
