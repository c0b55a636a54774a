#include "geometry/axis_map.hpp"

#include <algorithm>
#include <tuple>

#include "base/arithmetic.hpp"

namespace restride {

AxisMapBuilder::AxisMapBuilder(const Dims& from_shape) {
  map_.from_shape = from_shape;
  map_.factors.reserve(static_cast<size_t>(from_shape.size()) + 4);
}

int AxisMapBuilder::split(int from_axis, int64_t size) {
  for (Factor& outer : map_.factors) {
    if (outer.from_axis == from_axis) outer.from_step = checked_mul(outer.from_step, size);
  }
  map_.factors.push_back({.size = size, .from_axis = from_axis});
  return static_cast<int>(map_.factors.size()) - 1;
}

void AxisMapBuilder::merge(const Dims& factors) {
  int64_t step = 1;
  for (int i = factors.size() - 1; i >= 0; --i) {
    Factor& factor = map_.factors[factors[i]];
    factor.to_axis = map_.to_shape.size();
    factor.to_step = step;
    step = checked_mul(step, factor.size);
  }
  map_.to_shape.push_back(step);
}

void AxisMapBuilder::keep(int begin, int end) {
  for (int axis = begin; axis < end; ++axis) merge({whole(axis)});
}

AxisMap AxisMapBuilder::finish() { return std::move(map_); }

AxisMap identity_map(const Dims& shape) {
  AxisMapBuilder builder(shape);
  builder.keep(0, shape.size());
  return builder.finish();
}

AxisMap inverse(AxisMap map) {
  std::swap(map.from_shape, map.to_shape);
  for (Factor& factor : map.factors) factor = inverse(factor);
  std::sort(map.factors.begin(), map.factors.end(), [](const Factor& a, const Factor& b) {
    return std::tie(a.from_axis, b.from_step, b.size) < std::tie(b.from_axis, a.from_step, a.size);
  });
  return map;
}

}  // namespace restride
