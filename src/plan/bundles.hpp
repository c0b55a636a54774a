// Finds the boxes of a pass whose short runs lie side by side in the output, such as three planes
// that become pixels. One at a time, each of them would write a little of every cache line.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plan/pass.hpp"

namespace restride {

inline constexpr size_t kMaxBundled = 256;

// Boxes that are moved as one copy. Most bundles have a single box.
struct Bundle {
  std::span<const BoxCopy> boxes;

  // The first box, with one more loop if there are others. That loop's table stride is 1: each of
  // its steps starts where another box's source does.
  BoxCopy joined() const;
};

// Whether two boxes differ at most in their tensors, offsets and constants.
bool have_one_shape(const BoxCopy& first, const BoxCopy& second);

// By where they start in the outputs.
void sort_by_destination(std::vector<BoxCopy>& boxes);

// Sorts the boxes so. The bundles refer to them.
std::vector<Bundle> bundle_boxes(std::vector<BoxCopy>& boxes);

}  // namespace restride
