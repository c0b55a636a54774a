// What each op means, element by element, in the index formulas of the libraries that define it.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "restride/arguments.hpp"
#include "restride/dims.hpp"
#include "restride/layout.hpp"
#include "support/buffer.hpp"

namespace restride::test::oracle {

// C-contiguous elements.
struct Array {
  DType dtype;
  Dims shape;
  Bytes bytes;

  Placement placement() const { return contiguous(shape, dtype.size); }
  double at(const Dims& index) const;
};

struct Definition {
  Dims shape;  // The output's.
  // Sets the index of the input element that an output element holds. False stands for padding.
  std::function<bool(const Dims& out, Dims& in)> source;
};

// `layout` names the axes, as "NCHW". A leading 'N' may stand for any axis that does not change.
Definition depth_to_space(const Dims& shape, const Dims& block, std::string_view layout,
                          Order order);
Definition space_to_depth(const Dims& shape, const Dims& block, std::string_view layout,
                          Order order);
Definition channel_shuffle(const Dims& shape, int64_t groups, int axis);
Definition reorder_channels(const Dims& shape, const Dims& block, int axis, Order source,
                            Order target);
Definition space_to_batch(const Dims& shape, const Dims& block, const Margins& paddings);
Definition batch_to_space(const Dims& shape, const Dims& block, const Margins& crops);
Definition copy(const Dims& shape);
Definition reshape(const Dims& shape, const Dims& new_shape);
Definition pad(const Dims& shape, const Margins& margins, PadMode mode);
// Here and below, axes are counted from 0. Without any, the flattened tensor rolls.
Definition roll(const Dims& shape, const Dims& shifts, const Dims& axes);
Definition flip(const Dims& shape, const Dims& axes);
Definition slice(const Dims& shape, int64_t axis, std::optional<int64_t> start,
                 std::optional<int64_t> stop, int64_t step);
Definition broadcast_to(const Dims& shape, const Dims& new_shape);
Definition windows(const Dims& shape, const Dims& sizes, const Dims& steps, const Dims& axes);

// With `fills`, an index outside the axis gives padding.
Definition take(const Dims& shape, const Array& indices, int axis, bool fills);

// Several tensors as one.
struct Join {
  Dims shape;
  // Sets the index of the element that an output element holds, and returns in which part it is.
  std::function<int(const Dims& out, Dims& in)> source;
};

Join concatenate(const std::vector<Dims>& shapes, int axis);
Join stack(const Dims& shape, int64_t count, int axis);

// A pattern, already parsed. Each side lists, for each of its axes, the factors that make it up.
struct Pattern {
  Dims extents;  // Of the factors.
  std::vector<Dims> left;
  std::vector<Dims> right;

  Dims shape_of(const std::vector<Dims>& side) const;
};

// Axis i of the right side is axis `axes[i]` of the left.
Pattern permutation(const Dims& shape, const Dims& axes);

// It is a repeat if some factors stand only on the right.
Definition rearrange(const Pattern& pattern);

// Where a sparse entry goes. The dense size may be any number.
Dims sparse_reshape(const Dims& index, const Dims& shape, const Dims& new_shape);
Dims sparse_rearrange(const Dims& index, const Pattern& pattern);

}  // namespace restride::test::oracle
