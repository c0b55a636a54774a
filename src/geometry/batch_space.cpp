#include "geometry/batch_space.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "geometry/depth_space.hpp"
#include "geometry/shape.hpp"

namespace restride {
namespace {

// Each ragged spatial axis can triple the boxes. This allows seven such axes.
constexpr size_t kMaxBoxes = 8192;

Margins checked_margins(const Dims& shape, const Dims& block, const Margins& margins,
                        std::string_view name) {
  block_volume(block);
  if (shape.size() <= block.size()) {
    fail("the block needs rank {} or more, not {}", block.size() + 1, shape.size());
  }
  if (margins.empty()) return Margins(block.size(), {0, 0});
  if (std::ssize(margins) != block.size()) {
    fail("there are {} pairs of {} for {} spatial axes", margins.size(), name, block.size());
  }
  for (const auto& [before, after] : margins) {
    if (before < 0 || after < 0) fail("{} may not be negative: {}", name, Dims{before, after});
  }
  return margins;
}

// Cuts the move from `space` (without its margins) to `batch` into boxes.
class BoxCutter {
 public:
  BoxCutter(const Dims& space, const Dims& block, const Margins& margins)
      : space_(space), block_(block), margins_(margins) {}

  // The boxes that hold data.
  std::vector<Box> inside() const {
    std::vector<Box> boxes = start();
    for (int i = 0; i < block_.size(); ++i) boxes = extend(boxes, i, data_begin(i), data_end(i));
    return boxes;
  }

  // The boxes of margin, grouped by the first axis on which they lie outside the data.
  std::vector<Box> outside() const {
    std::vector<Box> inner = start();
    std::vector<Box> outer;
    for (int i = 0; i < block_.size(); ++i) {
      const int64_t end = data_end(i) + margins_[i][1];
      outer = extend(outer, i, 0, end);
      append(inner, i, 0, data_begin(i), outer);
      append(inner, i, data_end(i), end, outer);
      inner = extend(inner, i, data_begin(i), data_end(i));
    }
    return outer;
  }

 private:
  int64_t data_begin(int i) const { return margins_[i][0]; }
  int64_t data_end(int i) const { return margins_[i][0] + space_[i + 1]; }

  // One box over the axes that are not spatial.
  std::vector<Box> start() const {
    Box box;
    for (int axis = 0; axis < space_.size(); ++axis) {
      box.from_origin.push_back(0);
      box.to_origin.push_back(0);
      if (axis == 0 || axis > block_.size())
        box.factors.push_back({space_[axis], axis, 1, axis, 1});
    }
    return {box};
  }

  std::vector<Box> extend(const std::vector<Box>& boxes, int i, int64_t begin, int64_t end) const {
    std::vector<Box> result;
    append(boxes, i, begin, end, result);
    return result;
  }

  // Gives each box the padded places [begin, end) of spatial axis i: as the rest of a block,
  // then whole blocks, then the start of one.
  void append(const std::vector<Box>& boxes, int i, int64_t begin, int64_t end,
              std::vector<Box>& result) const {
    const int axis = i + 1;
    const int64_t block = block_[i];
    int64_t batch_step = space_[0];
    for (int later = i + 1; later < block_.size(); ++later) batch_step *= block_[later];
    while (begin < end) {
      const int64_t width = std::min(block - begin % block, end - begin);
      const int64_t count = width == block ? (end - begin) / block : 1;
      if (result.size() + boxes.size() > kMaxBoxes) {
        fail("the margins cut the move into more than the limit of {} parts", kMaxBoxes);
      }
      for (Box box : boxes) {
        box.factors.push_back({count, axis, block, axis, 1});
        box.factors.push_back({width, axis, 1, 0, batch_step});
        box.from_origin[axis] = begin - data_begin(i);
        box.to_origin[axis] = begin / block;
        box.to_origin[0] += begin % block * batch_step;
        result.push_back(std::move(box));
      }
      begin += count * width;
    }
  }

  const Dims& space_;
  const Dims& block_;
  const Margins& margins_;
};

}  // namespace

BoxedMap space_to_batch_map(const Dims& shape, const Dims& block, const Margins& paddings) {
  const Margins margins = checked_margins(shape, block, paddings, "paddings");
  Dims batch = shape;
  batch[0] = checked_mul(shape[0], block_volume(block));
  for (int i = 0; i < block.size(); ++i) {
    const int64_t padded = checked_add(shape[i + 1], checked_add(margins[i][0], margins[i][1]));
    if (padded % block[i] != 0) {
      fail("padded size {} of axis {} does not divide by {}", padded, i + 1, block[i]);
    }
    batch[i + 1] = padded / block[i];
  }
  if (element_count(batch) == 0) return {batch, {}, {}};
  const BoxCutter cutter(shape, block, margins);
  return {batch, cutter.inside(), cutter.outside()};
}

BoxedMap batch_to_space_map(const Dims& shape, const Dims& block, const Margins& crops) {
  const Margins margins = checked_margins(shape, block, crops, "crops");
  const int64_t volume = block_volume(block);
  if (shape[0] % volume != 0) fail("a batch of {} does not divide by {}", shape[0], volume);
  Dims space = shape;
  space[0] = shape[0] / volume;
  for (int i = 0; i < block.size(); ++i) {
    const int64_t size = checked_mul(shape[i + 1], block[i]);
    const int64_t cropped = checked_add(margins[i][0], margins[i][1]);
    if (cropped > size) fail("cannot crop {} from axis {} of size {}", cropped, i + 1, size);
    space[i + 1] = size - cropped;
  }
  if (element_count(space) == 0) return {space, {}, {}};
  std::vector<Box> boxes = BoxCutter(space, block, margins).inside();
  for (Box& box : boxes) {
    std::swap(box.from_origin, box.to_origin);
    for (Factor& factor : box.factors) factor = inverse(factor);
  }
  return {space, std::move(boxes), {}};
}

}  // namespace restride
