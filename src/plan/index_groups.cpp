#include "plan/index_groups.hpp"

#include <libdivide.h>

#include "base/check.hpp"
#include "base/uint128.hpp"
#include "geometry/shape.hpp"

namespace restride {
namespace {

IndexDigit make_digit(int64_t extent, int axis, int64_t weight) {
  const auto wide = libdivide::libdivide_u64_branchfree_gen(static_cast<uint64_t>(extent));
  Divisor divisor{.magic = wide.magic, .shift = wide.more};
  if (extent <= UINT32_MAX) {
    divisor.magic32 = libdivide::libdivide_u32_branchfree_gen(static_cast<uint32_t>(extent)).magic;
  }
  return {extent, axis, weight, divisor};
}

int bits_for(Uint128 count) {
  if (count.high != 0) return 128;
  return count.low <= UINT32_MAX ? 32 : 64;
}

Uint128 grow(Uint128 count, int64_t size) {
  Uint128 room{UINT64_MAX >> 1, UINT64_MAX};
  divide(room, static_cast<uint64_t>(size));
  if (count > room) fail("axes that merge or split together exceed the limit of 2^127 elements");
  return multiply_add(count, static_cast<uint64_t>(size), 0);
}

// The axis that a split axis is part of, and what one step along it adds to that axis's index.
struct Place {
  int axis;
  int64_t weight;
};

// `parts` is `shape` with its axes split. The place of a unit part means nothing.
SmallVector<Place> places_in(const Dims& shape, const Extents& parts) {
  SmallVector<Place> places;
  Place place{-1, 1};
  for (const int64_t size : parts) {
    while (size > 1 && place.weight == 1) place.weight = shape[++place.axis];
    place.weight /= size;
    places.push_back(place);
  }
  return places;
}

}  // namespace

std::vector<IndexGroup> reshape_groups(const Dims& shape, const Dims& new_shape) {
  std::vector<IndexGroup> groups;
  if (has_zero(shape)) return groups;
  constexpr Uint128 kOne{0, 1};
  Uint128 old_count = kOne;
  Uint128 new_count = kOne;
  int new_axis = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (old_count == kOne) groups.emplace_back();
    IndexGroup& group = groups.back();
    group.axes.push_back(axis);
    old_count = grow(old_count, shape[axis]);
    for (; new_count < old_count; ++new_axis) {
      if (new_shape[new_axis] == 1) continue;
      group.digits.push_back(make_digit(new_shape[new_axis], new_axis, 1));
      new_count = grow(new_count, new_shape[new_axis]);
    }
    group.bits = bits_for(old_count);
    if (old_count == new_count) old_count = new_count = kOne;
  }
  return groups;
}

std::vector<IndexGroup> pattern_groups(const Dims& shape, const BoundPattern& pattern) {
  std::vector<IndexGroup> groups;
  if (has_zero(shape)) return groups;
  const SmallVector<Place> old_places = places_in(shape, values_of(pattern.split));
  const SmallVector<Place> new_places =
      places_in(values_of(pattern.merged), values_of(pattern.repeated));
  for (int part = 0; part < pattern.split.size(); ++part) {
    const int64_t size = pattern.split[part].value();
    if (size == 1) continue;
    const int axis = old_places[part].axis;
    if (groups.empty() || groups.back().axes[0] != axis) {
      groups.push_back({{axis}, {}, bits_for({0, static_cast<uint64_t>(shape[axis])})});
    }
    const auto moved =
        std::find(pattern.order.begin(), pattern.order.end(), part) - pattern.order.begin();
    groups.back().digits.push_back(
        make_digit(size, new_places[moved].axis, new_places[moved].weight));
  }
  return groups;
}

}  // namespace restride
