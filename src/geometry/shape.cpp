#include "geometry/shape.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"

namespace restride {
namespace {

// The place of the -1, or -1.
int find_unknown_size(const Dims& new_shape) {
  int unknown = -1;
  for (int axis = 0; axis < new_shape.size(); ++axis) {
    if (new_shape[axis] >= 0) continue;
    if (new_shape[axis] != -1) fail("size {} is negative; only -1 is inferred", new_shape[axis]);
    if (unknown >= 0) fail("only one size may be -1");
    unknown = axis;
  }
  if (unknown >= 0 && has_zero(new_shape)) fail("-1 beside a size of 0 is ambiguous");
  return unknown;
}

// Divides the product of `factors` by `divisor` without forming it. False if that is inexact.
bool divide_product(Dims& factors, int64_t divisor) {
  for (int64_t& factor : factors) {
    if (divisor == 1) break;
    const int64_t common = std::gcd(factor, divisor);
    factor /= common;
    divisor /= common;
  }
  return divisor == 1;
}

std::string describe_count(const Dims& shape) {
  if (has_zero(shape)) return "0";
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (!product_fits(count, size)) return "2^63 or more";
    count *= size;
  }
  return std::to_string(count);
}

[[noreturn]] void fail_to_fit(const Dims& shape, Dims new_shape, int unknown) {
  if (unknown < 0) {
    fail("the old shape has {} elements and the new one a different number, {}",
         describe_count(shape), describe_count(new_shape));
  }
  new_shape[unknown] = 1;
  fail("{} elements do not divide by {}", describe_count(shape), describe_count(new_shape));
}

}  // namespace

void check_sizes(const Dims& shape) {
  for (const int64_t size : shape) {
    if (size < 0) fail("shape {} has a negative size, {}", shape, size);
  }
}

int64_t element_count(const Dims& shape) {
  int64_t count = 1;
  bool is_empty = false;
  for (const int64_t size : shape) {
    if (size > 0 && product_fits(count, size)) {
      count *= size;
      continue;
    }
    check_sizes(shape);
    if (size > 0) fail_to_count(count, "times", size);
    is_empty = true;
  }
  return is_empty ? 0 : count;
}

int64_t block_volume(const Dims& block) {
  if (block.empty()) fail("the block is empty; it needs one number per spatial axis");
  for (const int64_t size : block) {
    if (size < 1) fail("a block size must be 1 or more, not {}", size);
  }
  return checked_product(block);
}

int normalize_axis(int64_t axis, int rank) {
  if (rank == 0) fail("axis {} is out of range: the rank is 0", axis);
  if (axis < -rank || axis >= rank) fail("axis {} is out of range [{}, {}]", axis, -rank, rank - 1);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

AxisSet normalize_axes(const Dims& axes, int rank) {
  AxisSet set;
  for (const int64_t given : axes) {
    const int axis = normalize_axis(given, rank);
    if (set[axis]) fail("axis {} is named twice", axis);
    set[axis] = true;
  }
  return set;
}

Dims resolve_shape(const Dims& shape, const Dims& new_shape) {
  const int unknown = find_unknown_size(new_shape);
  Dims resolved = new_shape;
  if (has_zero(shape) || has_zero(new_shape)) {
    if (unknown >= 0) resolved[unknown] = 0;
    if (has_zero(shape) != has_zero(resolved)) fail_to_fit(shape, new_shape, unknown);
    return resolved;
  }
  Dims left_over = shape;
  for (const int64_t size : new_shape) {
    if (size != -1 && !divide_product(left_over, size)) fail_to_fit(shape, new_shape, unknown);
  }
  if (unknown >= 0) {
    resolved[unknown] = checked_product(left_over);
  } else if (std::any_of(left_over.begin(), left_over.end(), [](int64_t n) { return n != 1; })) {
    fail_to_fit(shape, new_shape, unknown);
  }
  return resolved;
}

bool reshape_strides(std::span<const int64_t> shape, std::span<const int64_t> new_shape,
                     int64_t element_bytes, Dims& strides) {
  if (has_zero(shape)) {
    strides = contiguous_strides(Dims(new_shape), element_bytes);
    return true;
  }
  // From the last axis on, cut new axes from a run of evenly spaced elements, and add old axes to
  // that run while it is too short.
  const Dims old = strides;
  strides = new_shape;
  int old_axis = old.size();
  int64_t run = 1;
  int64_t cut = 1;
  int64_t run_stride = 0;
  int64_t stride = element_bytes;
  for (int axis = strides.size() - 1; axis >= 0; --axis) {
    if (cut == run) cut = run = 1;
    cut = checked_mul(cut, new_shape[axis]);
    while (run < cut) {
      if (shape[--old_axis] == 1) continue;
      if (run == 1) stride = run_stride = old[old_axis];
      if (!continues(old[old_axis], run_stride, run)) return false;
      run = checked_mul(run, shape[old_axis]);
    }
    strides[axis] = stride;
    if (product_fits(stride, new_shape[axis])) stride *= new_shape[axis];
  }
  return true;
}

}  // namespace restride
