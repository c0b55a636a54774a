// What a chain of steps does to the indices of sparse tensors, if it moves each element to one
// place or drops it. The values then stay as they are.
#pragma once

#include <variant>
#include <vector>

#include "plan/index_groups.hpp"
#include "steps/chain.hpp"

namespace restride {

// A flip, a roll, a slice, or zeros around the entries. On one axis, index i becomes offset + i, or
// offset - i for a flip, over `divisor`. A roll adds `period` to the indices that are then
// negative.
struct IndexShift {
  int axis = 0;
  bool flips = false;
  int64_t offset = 0;
  int64_t period = 0;
  int64_t divisor = 1;

  int64_t operator()(int64_t index) const {
    const int64_t moved = flips ? offset - index : offset + index;
    return moved < 0 ? moved + period : divisor == 1 ? moved : moved / divisor;
  }
};

// Drops the entries that a slice leaves out, and changes no index. On an axis of `size`, it keeps
// every `stride`th of the `length` indices from `lowest`.
struct IndexSelection {
  int axis = 0;
  int64_t size = 0;
  int64_t lowest = 0;
  int64_t length = 0;
  int64_t stride = 1;

  // One that is out of range stays too, for the Regrouping after this to refuse.
  bool keeps(int64_t index) const {
    const uint64_t place = static_cast<uint64_t>(index) - lowest;
    const bool is_inside = place < static_cast<uint64_t>(length);
    return (is_inside && (stride == 1 || place % stride == 0)) !=
           (static_cast<uint64_t>(index) >= static_cast<uint64_t>(size));
  }
};

using IndexStage = std::variant<Regrouping, IndexShift, IndexSelection>;

// How one input's entries reach the result. A Regrouping checks them before any IndexShift.
struct SparsePart {
  int input = 0;
  std::vector<IndexStage> stages;
};

struct SparseMove {
  std::vector<SparsePart> parts;  // The result has their entries, one part after the other.
  Dims shape;
  int64_t longest_axis = 0;  // Of the inputs, the result, and all shapes between them.
  bool keeps_order = true;   // Whether the result is sorted if each input is.
};

// Refuses a chain that repeats or converts elements, or pads with anything but zeros.
SparseMove plan_sparse_move(const Chain& chain);

}  // namespace restride
