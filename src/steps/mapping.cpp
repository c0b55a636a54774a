#include "steps/mapping.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "geometry/shape.hpp"

namespace restride {
namespace {

using Boxes = std::vector<Box>;

void check_count(const Boxes& boxes, size_t limit) {
  if (boxes.size() > limit) throw TooManyBoxes{};
}

// The place of the factor with the longest stride on an axis, or -1 if the axis has none.
int outermost(const Box& box, int axis) {
  int found = -1;
  for (int i = 0; i < box.factors.size(); ++i) {
    if (box.factors[i].axis != axis) continue;
    if (found < 0 || box.factors[i].stride > box.factors[found].stride) found = i;
  }
  return found;
}

void start_further_on(Box& box, const Factor& factor, int64_t steps) {
  box.source_offset += steps * factor.source_stride;
  box.scale_offset += steps * factor.scale_stride;
  box.table_offset += steps * factor.table_stride;
}

// A factor that takes `times` steps of another at once.
Factor multiple_of(const Factor& f, int64_t times, int axis, int64_t size, int64_t stride) {
  return {
      axis, size, stride, f.source_stride * times, f.scale_stride * times, f.table_stride * times};
}

// Keeps the indices [begin, end) of one factor.
void narrow(Box& box, int place, int64_t begin, int64_t end) {
  Factor& factor = box.factors[place];
  box.origin[factor.axis] += begin * factor.stride;
  start_further_on(box, factor, begin);
  factor.size = end - begin;
  if (factor.size == 1) box.factors.erase(place);
}

Box narrowed(Box box, int place, int64_t begin, int64_t end) {
  narrow(box, place, begin, end);
  return box;
}

void add_multiple(Box& box, const Factor& inner, int64_t times, int axis, int64_t size,
                  int64_t stride) {
  if (size == 1) return;  // Its strides are unused, and could overflow.
  box.factors.push_back(multiple_of(inner, times, axis, size, stride));
}

bool continues(const Factor& outer, const Factor& inner) {
  return outer.axis == inner.axis && restride::continues(outer.stride, inner.stride, inner.size) &&
         restride::continues(outer.source_stride, inner.source_stride, inner.size) &&
         restride::continues(outer.scale_stride, inner.scale_stride, inner.size) &&
         restride::continues(outer.table_stride, inner.table_stride, inner.size);
}

// Joins factors that continue each other, so that a later cut may fall anywhere in them.
void join_factors(Box& box) {
  for (int outer = 0; outer < box.factors.size();) {
    const auto is_inner = [&](const Factor& f) { return continues(box.factors[outer], f); };
    Factor* inner = std::find_if(box.factors.begin(), box.factors.end(), is_inner);
    if (inner == box.factors.end()) {
      ++outer;
      continue;
    }
    inner->size *= box.factors[outer].size;
    box.factors.erase(outer);
  }
}

// Rewrites the index i on `axis` as i % length there, and i / length on `outer_axis`. Where the box
// is not a whole number of such rows it is cut, and what is cut off goes to `rest`, still unsplit.
void split_box(Box& box, int axis, int64_t length, int outer_axis, Boxes& rest) {
  for (Factor& factor : box.factors) {
    if (factor.axis != axis || factor.stride % length != 0) continue;
    factor.axis = outer_axis;
    factor.stride /= length;
  }
  box.origin[outer_axis] += box.origin[axis] / length;
  const int64_t start = box.origin[axis] %= length;
  for (int64_t span = reach(box, axis); start + span >= length; span = reach(box, axis)) {
    const int place = outermost(box, axis);
    const Factor factor = box.factors[place];
    // After this many steps the factor is back at the same place of a row.
    const int64_t period = length / std::gcd(length, factor.stride);
    const bool repeats = factor.size > period && start < factor.stride;
    const int64_t room = length - 1 - start - (span - (factor.size - 1) * factor.stride);
    const int64_t kept = repeats ? factor.size - factor.size % period
                                 : std::max<int64_t>(room, 0) / factor.stride + 1;
    if (kept < factor.size) rest.push_back(narrowed(box, place, kept, factor.size));
    narrow(box, place, 0, repeats ? period : kept);
    if (repeats) {
      add_multiple(box, factor, period, outer_axis, kept / period, period * factor.stride / length);
    }
  }
}

void split_boxes(Boxes& boxes, int axis, int64_t length, int outer_axis, size_t limit) {
  Boxes rest;
  for (Box& box : boxes) split_box(box, axis, length, outer_axis, rest);
  while (!rest.empty()) {
    boxes.push_back(std::move(rest.back()));
    rest.pop_back();
    split_box(boxes.back(), axis, length, outer_axis, rest);
    check_count(boxes, limit);
  }
}

// A reshape merges each group of neighbouring axes into the last of their new axes, and then splits
// the other new ones off that.
struct ReshapeGroups {
  Axes merged_axis;  // For each old axis; -1 for a unit axis.
  Extents weight;    // For each old axis, what one step along it adds to the merged index.
  Axes split_from;   // For each new axis, the one that it is split off, or -1.
  bool merges = false;

  ReshapeGroups(const Extents& shape, const Extents& new_shape)
      : merged_axis(shape.size(), -1), weight(shape.size(), 0), split_from(new_shape.size(), -1) {
    int new_axis = new_shape.size();
    int last = -1;
    int inner = -1;
    int64_t old_count = 1;
    int64_t new_count = 1;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      if (shape[axis] == 1) continue;
      if (old_count == new_count) old_count = new_count = 1;
      merges = merges || old_count > 1;
      weight[axis] = old_count;
      old_count *= shape[axis];
      while (new_count < old_count) {
        if (new_shape[--new_axis] == 1) continue;
        if (new_count == 1) last = new_axis;
        if (new_count > 1) split_from[new_axis] = inner;
        inner = new_axis;
        new_count *= new_shape[new_axis];
      }
      merged_axis[axis] = last;
    }
  }

  void merge(Box& box) const {
    Extents origin(split_from.size(), 0);
    for (int axis = 0; axis < weight.size(); ++axis) {
      if (merged_axis[axis] >= 0) origin[merged_axis[axis]] += box.origin[axis] * weight[axis];
    }
    box.origin = std::move(origin);
    for (Factor& factor : box.factors) {
      factor.stride *= weight[factor.axis];
      factor.axis = merged_axis[factor.axis];
    }
    if (merges) join_factors(box);
  }
};

// `count` windows of `size` elements, `stride` apart. They are counted on `axis`, and run along
// `inner_axis`, where a box's origin is 0 at first.
struct Windows {
  int axis;
  int inner_axis;
  int64_t count;
  int64_t size;
  int64_t stride;
  size_t limit;
  size_t columns_taken = 0;

  void add_pieces(Box box, Boxes& pieces) {
    const int place = outermost(box, axis);
    const bool is_unbroken = place < 0 || box.factors[place].stride == 1;
    if (is_unbroken) return add_rows(std::move(box), pieces);
    add_columns(std::move(box), pieces);
  }

  // The windows that lie wholly in the box make one piece, and each that lies across its edge one.
  void add_rows(Box box, Boxes& pieces) const {
    const int64_t begin = box.origin[axis];
    const int64_t end = begin + reach(box, axis) + 1;
    const int64_t last = std::min(count, ceil_div(end, stride));
    for (int64_t row = begin < size ? 0 : (begin - size) / stride + 1; row < last;) {
      const int64_t start = row * stride;
      const bool is_inside = start >= begin && start + size <= end;
      const int64_t rows = is_inside ? std::min(last - row, (end - size - start) / stride + 1) : 1;
      Box& piece = pieces.emplace_back(box);
      if (const int place = outermost(box, axis); place >= 0) {
        piece.factors[place].axis = inner_axis;
        narrow(piece, place, std::max(start, begin) - begin, std::min(start + size, end) - begin);
        add_multiple(piece, box.factors[place], stride, axis, rows, 1);
      }
      piece.origin[axis] = row;
      piece.origin[inner_axis] = std::max(start, begin) - start;
      check_count(pieces, limit);
      row += rows;
    }
  }

  // Within `stride` columns the windows do not overlap, so taking those is a split of the axis.
  void add_columns(Box box, Boxes& pieces) {
    std::swap(box.origin[axis], box.origin[inner_axis]);
    for (Factor& factor : box.factors) {
      if (factor.axis == axis) factor.axis = inner_axis;
    }
    for (int64_t column = 0, width = 0; column < size; column += width) {
      // Most columns may miss the box, so counting only the pieces would not bound the time.
      if (++columns_taken / 16 > limit) throw TooManyBoxes{};
      width = std::min(stride, size - column);
      Boxes parts;
      crop_box(box, inner_axis, column, column + (count - 1) * stride + width, parts);
      for (Box& part : parts) part.origin[inner_axis] -= column;
      split_boxes(parts, inner_axis, stride, axis, limit);
      for (Box& part : parts) {
        part.origin[inner_axis] += column;
        crop_box(std::move(part), inner_axis, column, column + width, pieces);
      }
      check_count(pieces, limit);
    }
  }
};

int64_t floor_mod(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }

Box whole_box(const Extents& shape, const Extents& byte_strides) {
  Box box{.origin = Extents(shape.size(), 0), .factors = {}};
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) box.factors.push_back({axis, shape[axis], 1, byte_strides[axis], 0});
  }
  return box;
}

}  // namespace

int64_t reach(const Box& box, int axis) {
  int64_t sum = 0;
  for (const Factor& factor : box.factors) {
    if (factor.axis == axis) sum += (factor.size - 1) * factor.stride;
  }
  return sum;
}

void crop_box(Box box, int axis, int64_t begin, int64_t end, Boxes& pieces) {
  const int64_t start = box.origin[axis];
  const int64_t span = reach(box, axis);
  if (start >= end || start + span < begin) return;
  if (start >= begin && start + span < end) return pieces.push_back(std::move(box));
  // The outermost factor's indices [first, last) lie wholly inside, and one on each side may in
  // part.
  const int place = outermost(box, axis);
  const int64_t size = box.factors[place].size;
  const int64_t stride = box.factors[place].stride;
  const int64_t room = end - 1 - start - (span - (size - 1) * stride);
  const int64_t first = ceil_div(std::max<int64_t>(begin - start, 0), stride);
  const int64_t last = std::max(first, room < 0 ? 0 : std::min(size, room / stride + 1));
  if (first > 0) crop_box(narrowed(box, place, first - 1, first), axis, begin, end, pieces);
  if (first < last) pieces.push_back(narrowed(box, place, first, last));
  if (last < size) crop_box(narrowed(box, place, last, last + 1), axis, begin, end, pieces);
}

Mapping::Mapping(int source, const Extents& shape, const Extents& byte_strides) : shape_(shape) {
  if (!has_zero(shape)) boxes_.emplace_back(whole_box(shape, byte_strides)).source = source;
}

void Mapping::reshape(const Extents& new_shape, size_t limit) {
  const ReshapeGroups groups(shape_, new_shape);
  for (Box& box : boxes_) groups.merge(box);
  for (int outer = new_shape.size() - 1; outer >= 0; --outer) {
    const int inner = groups.split_from[outer];
    if (inner >= 0) split_boxes(boxes_, inner, new_shape[inner], outer, limit);
  }
  shape_ = new_shape;
}

void Mapping::permute(const Axes& axes) {
  const Axes new_place = inverse(axes);
  const auto reorder = [&](Extents& numbers) {
    const Extents old = numbers;
    for (int axis = 0; axis < axes.size(); ++axis) numbers[axis] = old[axes[axis]];
  };
  reorder(shape_);
  for (Box& box : boxes_) {
    reorder(box.origin);
    for (Factor& factor : box.factors) factor.axis = new_place[factor.axis];
  }
}

void Mapping::slice(int axis, SliceRange range, int64_t stride, size_t limit) {
  const int64_t last = range.first + (range.count - 1) * stride;
  crop(axis, std::min(range.first, last), std::max(range.first, last) + 1);
  if (stride < 0) flip(axis);
  if (range.count == shape_[axis]) return;
  // Every n-th element is a window of one element.
  window(axis, 1, std::abs(stride), limit);
  shape_.erase(shape_.size() - 1);
  for (Box& box : boxes_) box.origin.erase(shape_.size());
}

void Mapping::broadcast(const Extents& new_shape) {
  for (int axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] == new_shape[axis]) continue;
    for (Box& box : boxes_) box.factors.push_back({axis, new_shape[axis], 1, 0, 0});
  }
  shape_ = new_shape;
}

void Mapping::window(int axis, int64_t size, int64_t stride, size_t limit) {
  const int64_t count = (shape_[axis] - size) / stride + 1;
  Windows windows{axis, shape_.size(), count, size, count > 1 ? stride : size, limit};
  for (Box& box : std::exchange(boxes_, {})) {
    box.origin.push_back(0);
    windows.add_pieces(std::move(box), boxes_);
  }
  shape_[axis] = count;
  shape_.push_back(size);
}

void Mapping::roll(int axis, int64_t shift) {
  const int64_t size = shape_[axis];
  *this = repeated(axis, size - floor_mod(shift, size), size);
}

void Mapping::pad_with(int constant, int axis, int64_t before, int64_t after) {
  const auto filler = [&](int64_t length) {
    Extents shape = shape_;
    shape[axis] = length;
    Mapping margin(constant, shape, Extents(shape.size(), 0));
    for (Box& box : margin.boxes_) box.is_constant = true;
    return margin;
  };
  Mapping result = filler(before);
  Mapping end = filler(after);
  result.append(std::move(*this), axis);
  result.append(std::move(end), axis);
  *this = std::move(result);
}

void Mapping::pad(PadMode mode, int axis, int64_t before, int64_t after) {
  Mapping result = period_of(mode, axis, false).repeated(axis, -before, before);
  Mapping end = period_of(mode, axis, true).repeated(axis, shape_[axis], after);
  result.append(std::move(*this), axis);
  result.append(std::move(end), axis);
  *this = std::move(result);
}

bool Mapping::can_take(int axis) const {
  return std::all_of(boxes_.begin(), boxes_.end(), [&](const Box& box) {
    const int place = outermost(box, axis);
    if (box.lookup || place < 0) return !box.lookup && shape_[axis] == 1;
    return box.factors[place].size == shape_[axis] && box.factors[place].scale_stride == 0;
  });
}

void Mapping::take(int axis, int64_t first_entry, int64_t count, std::optional<int> constant) {
  using enum Lookup::Entries;
  for (Box& box : boxes_) {
    const int place = outermost(box, axis);
    box.lookup = {constant ? Found : All, place < 0 ? 0 : box.factors[place].source_stride,
                  shape_[axis]};
    if (place >= 0) box.factors.erase(place);
  }
  const int64_t axis_size = std::exchange(shape_[axis], 1);
  if (constant) {
    Box& missing = boxes_.emplace_back(whole_box(shape_, Extents(shape_.size(), 0)));
    missing.is_constant = true;
    missing.source = *constant;
    missing.lookup = {Missing, 0, axis_size};
  }
  for (Box& box : boxes_) {
    box.table_offset = first_entry;
    if (count > 1) box.factors.push_back({axis, count, 1, 0, 0, 1});
  }
  shape_[axis] = count;
}

void Mapping::append(Mapping&& other, int axis) {
  other.shift(axis, shape_[axis]);
  shape_[axis] += other.shape_[axis];
  boxes_.insert(boxes_.end(), std::make_move_iterator(other.boxes_.begin()),
                std::make_move_iterator(other.boxes_.end()));
}

void Mapping::crop(int axis, int64_t begin, int64_t end) {
  if (end - begin == shape_[axis]) return;
  for (Box& box : std::exchange(boxes_, {})) crop_box(std::move(box), axis, begin, end, boxes_);
  shift(axis, -begin);
  shape_[axis] = end - begin;
}

void Mapping::flip(int axis) {
  for (Box& box : boxes_) {
    box.origin[axis] = shape_[axis] - 1 - box.origin[axis] - reach(box, axis);
    for (Factor& factor : box.factors) {
      if (factor.axis != axis) continue;
      start_further_on(box, factor, factor.size - 1);
      factor = multiple_of(factor, -1, axis, factor.size, factor.stride);
    }
  }
}

void Mapping::shift(int axis, int64_t distance) {
  for (Box& box : boxes_) box.origin[axis] += distance;
}

// Every mode extends an axis periodically. This is one period, lined up with the axis's start.
Mapping Mapping::period_of(PadMode mode, int axis, bool at_end) const {
  const int64_t size = shape_[axis];
  Mapping period = *this;
  if (mode == PadMode::Edge) period.crop(axis, at_end ? size - 1 : 0, at_end ? size : 1);
  if (mode == PadMode::Symmetric || (mode == PadMode::Reflect && size > 2)) {
    checked_mul(size, 2);
    Mapping mirror = *this;
    if (mode == PadMode::Reflect) mirror.crop(axis, 1, size - 1);
    mirror.flip(axis);
    period.append(std::move(mirror), axis);
  }
  return period;
}

// `count` indices from `begin`, if the axis went on repeating in both directions. The whole periods
// among them are one more factor, so a long margin costs no more than a short one.
Mapping Mapping::repeated(int axis, int64_t begin, int64_t count) const {
  Mapping result(shape_);
  if (count == 0) {
    result.shape_[axis] = 0;
    return result;
  }
  const int64_t period = shape_[axis];
  const int64_t phase = floor_mod(begin, period);
  const int64_t periods = ceil_div(checked_add(phase, count), period);
  result.shape_[axis] = checked_mul(periods, period);
  result.boxes_ = boxes_;
  if (periods > 1) {
    for (Box& box : result.boxes_) box.factors.push_back({axis, periods, period, 0, 0});
  }
  result.crop(axis, phase, phase + count);
  return result;
}

}  // namespace restride
