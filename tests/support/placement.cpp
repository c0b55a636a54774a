#include "support/placement.hpp"

#include <algorithm>

namespace restride::test {
namespace {

Dims irregular_strides(Random& random, const Dims& shape, int64_t element_size, Role role) {
  const int rank = shape.size();
  const bool reordered = random.one_in(4);
  const Dims order = random.permutation(rank);
  Dims strides = shape;
  int64_t step = element_size;
  for (int place = rank - 1; place >= 0; --place) {
    const int64_t axis = reordered ? order[place] : place;
    if (random.one_in(rank + 1)) {
      step += random.pick<int64_t>({1, element_size, 3 * element_size, -step & 63});
    }
    strides[axis] = random.one_in(2 * rank + 1) ? -step : step;
    step *= std::max<int64_t>(shape[axis], 1);
    if (role == Role::Input && random.one_in(4 * rank + 2)) strides[axis] = 0;
  }
  return strides;
}

// As of a sliding window: the next axis outwards hops less than one axis spans, so that elements
// are read several times. Now and then the hop is not whole elements, and they overlap in part.
Dims window_strides(Random& random, const Dims& shape, int64_t element_size) {
  const int rank = shape.size();
  const Dims order = random.permutation(rank);
  const bool reordered = random.one_in(3);
  Dims strides = shape;
  int64_t step = element_size;
  for (int place = rank - 1; place >= 0; --place) {
    const int64_t axis = reordered ? order[place] : place;
    strides[axis] = random.one_in(4 * rank) ? -step : step;
    const int64_t extent = std::max<int64_t>(shape[axis], 1);
    if (extent == 1 || random.one_in(2)) {
      step *= extent;
    } else if (random.one_in(8)) {
      step = random.between(1, step * extent - 1);
    } else {
      step *= random.pick<int64_t>({1, extent / 2, extent - 1});
    }
  }
  return strides;
}

Dims random_strides(Random& random, const Dims& shape, int64_t element_size, Role role) {
  if (random.one_in(2)) return contiguous(shape, element_size).strides;
  if (role == Role::Input && random.one_in(3)) return window_strides(random, shape, element_size);
  return irregular_strides(random, shape, element_size, role);
}

}  // namespace

int64_t product(const Dims& sizes) {
  int64_t result = 1;
  for (const int64_t size : sizes) result *= size;
  return result;
}

Placement strided(const Dims& shape, const Dims& strides, int64_t element_size, int64_t leading,
                  int64_t trailing) {
  if (product(shape) == 0) return {shape, strides, leading, leading + trailing, trailing};
  int64_t below = 0;
  int64_t above = element_size;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int64_t reach = (shape[axis] - 1) * strides[axis];
    below += std::max<int64_t>(-reach, 0);
    above += std::max<int64_t>(reach, 0);
  }
  return {shape, strides, leading + below, leading + below + above + trailing, trailing};
}

Placement contiguous(const Dims& shape, int64_t element_size) {
  Dims strides = shape;
  int64_t step = element_size;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = step;
    step *= shape[axis];
  }
  return strided(shape, strides, element_size);
}

Placement random_placement(Random& random, const Dims& shape, int64_t element_size, Role role) {
  const Dims strides = random_strides(random, shape, element_size, role);
  const auto leading = random.pick<int64_t>({0, 0, 64, element_size, random.between(1, 63)});
  return strided(shape, strides, element_size, leading, random.pick<int64_t>({0, 64}));
}

std::string describe(const Placement& placement) {
  return to_string(placement.shape) + " with byte strides " + to_string(placement.strides) +
         " at byte " + std::to_string(placement.first) + " of " +
         std::to_string(placement.buffer_size);
}

}  // namespace restride::test
