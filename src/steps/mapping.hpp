// What steps compose into: for each element of a result, the place that it comes from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "steps/chain.hpp"
#include "steps/lookup.hpp"

namespace restride {

// An index i in [0, size) that moves i * stride along one of the result's axes, i * source_stride
// bytes through the source, i * scale_stride places through a conversion's scale and bias, and
// i * table_stride entries through the table of indices.
struct Factor {
  int axis;
  int64_t size;
  int64_t stride;
  int64_t source_stride;
  int64_t scale_stride = 0;
  int64_t table_stride = 0;
};

// A part of a result that one strided copy can make. Its factors have sizes of 2 or more. Those on
// one axis nest: a stride there is longer than the reach of all the shorter ones together.
struct Box {
  bool is_constant = false;
  int source = 0;  // The number of a tensor, or of a constant.
  int64_t source_offset = 0;
  int conversion = -1;  // Its number, if the elements are converted.
  int64_t scale_offset = 0;
  Lookup lookup = {};
  int64_t table_offset = 0;
  Extents origin;  // The box's first index in the result.
  SmallVector<Factor> factors;
};

// Thrown when a step would cut a mapping into more boxes than it was allowed. The mapping is then
// left in pieces, and of no more use.
struct TooManyBoxes {};

// Boxes that cover a shape, and of which one writes each element. `limit` is the most boxes that a
// step may leave.
class Mapping {
 public:
  Mapping() = default;
  // A whole tensor, as it is.
  Mapping(int source, const Extents& shape, const Extents& byte_strides);
  // A shape without elements.
  explicit Mapping(const Extents& shape) : shape_(shape) {}

  const Extents& shape() const { return shape_; }
  const std::vector<Box>& boxes() const { return boxes_; }
  std::vector<Box>& boxes() { return boxes_; }

  // None of these takes or makes an empty shape, but for pad_with and append.
  void reshape(const Extents& new_shape, size_t limit);
  void permute(const Axes& axes);
  void slice(int axis, SliceRange range, int64_t stride, size_t limit);
  void broadcast(const Extents& new_shape);
  void window(int axis, int64_t size, int64_t stride, size_t limit);
  void roll(int axis, int64_t shift);
  // Pads one axis with the constant of that number, or with the tensor's own elements.
  void pad_with(int constant, int axis, int64_t before, int64_t after);
  void pad(PadMode mode, int axis, int64_t before, int64_t after);
  // Whether each box steps evenly through the whole axis, and has not used the table yet.
  bool can_take(int axis) const;
  // The axis then runs through `count` entries of the table. With a constant, they may be missing.
  void take(int axis, int64_t first_entry, int64_t count, std::optional<int> constant);
  // Puts `other` after this mapping on `axis`.
  void append(Mapping&& other, int axis);

 private:
  void crop(int axis, int64_t begin, int64_t end);
  void flip(int axis);
  void shift(int axis, int64_t distance);
  Mapping period_of(PadMode mode, int axis, bool at_end) const;
  Mapping repeated(int axis, int64_t begin, int64_t count) const;

  Extents shape_;
  std::vector<Box> boxes_;
};

// Adds to `pieces` what lies in [begin, end) on one axis of a box.
void crop_box(Box box, int axis, int64_t begin, int64_t end, std::vector<Box>& pieces);

// How far the box's last index on an axis lies beyond its first.
int64_t reach(const Box& box, int axis);

}  // namespace restride
