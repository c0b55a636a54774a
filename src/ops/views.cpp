#include "restride/views.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "geometry/shape.hpp"
#include "runtime/tensor.hpp"

namespace restride {
namespace {

// A view of x, built one axis at a time.
struct View {
  const Tensor& x;
  Dims shape = {};
  Dims strides = {};
  int64_t offset = 0;

  void add(int64_t size, int64_t stride) {
    shape.push_back(size);
    strides.push_back(stride);
  }
  void keep(int axis) { add(x.shape()[axis], x.byte_strides()[axis]); }
  void select(int axis, int64_t first, int64_t count, int64_t step) {
    const int64_t stride = x.byte_strides()[axis];
    // The strides of an empty tensor or a unit axis are unchecked, and unused.
    const bool has_elements = x.spec().element_count() > 0 && count > 0;
    if (has_elements) offset += first * stride;
    add(count, has_elements && count > 1 ? step * stride : stride);
  }
  Tensor finish() const { return view_of(x, shape, strides, offset); }
};

Tensor without_axes(const Tensor& x, AxisSet dropped) {
  View view{x};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!dropped[axis]) {
      view.keep(axis);
    } else if (x.shape()[axis] != 1) {
      fail("axis {} has size {}, not 1", axis, x.shape()[axis]);
    }
  }
  return view.finish();
}

Tensor with_reversed_axes(const Tensor& x, AxisSet reversed) {
  View view{x};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.shape()[axis];
    view.select(axis, reversed[axis] ? size - 1 : 0, size, reversed[axis] ? -1 : 1);
  }
  return view.finish();
}

// Python's rule: count from the end if negative, then stay within what the direction can reach.
int64_t slice_bound(int64_t index, int64_t size, bool forwards) {
  if (index < 0) index += size;
  return forwards ? std::clamp<int64_t>(index, 0, size) : std::clamp<int64_t>(index, -1, size - 1);
}

auto axes_call(std::string_view op, const Tensor& x, const Dims& axes) {
  return [op, &x, &axes] { return text("{} of {}, axes {}", op, x.shape(), axes); };
}

}  // namespace

Tensor expand_dims(const Tensor& x, const IntOrDims& axes) {
  return in_call(axes_call("expand_dims", x, axes), [&] {
    const int rank = x.rank() + axes.size();
    if (rank > kMaxRank) fail("rank {} exceeds the limit of 32 axes", rank);
    const AxisSet added = normalize_axes(axes, rank);
    View view{x};
    for (int axis = 0, old_axis = 0; axis < rank; ++axis) {
      if (!added[axis]) {
        view.keep(old_axis++);
        continue;
      }
      // Any stride would do. This one keeps a contiguous tensor's strides the usual ones.
      const bool has_next = old_axis < x.rank();
      const int64_t size = has_next ? x.shape()[old_axis] : 1;
      const int64_t stride = has_next ? x.byte_strides()[old_axis] : x.dtype().size;
      view.add(1, product_fits(size, stride) ? size * stride : stride);
    }
    return view.finish();
  });
}

Tensor squeeze(const Tensor& x) {
  AxisSet units;
  for (int axis = 0; axis < x.rank(); ++axis) units[axis] = x.shape()[axis] == 1;
  return without_axes(x, units);
}

Tensor squeeze(const Tensor& x, const IntOrDims& axes) {
  return in_call(axes_call("squeeze", x, axes),
                 [&] { return without_axes(x, normalize_axes(axes, x.rank())); });
}

Tensor permute(const Tensor& x, const Dims& axes) {
  return in_call(axes_call("permute", x, axes), [&] {
    if (axes.size() != x.rank()) fail("it needs {} axes, not {}", x.rank(), axes.size());
    normalize_axes(axes, x.rank());
    View view{x};
    for (const int64_t axis : axes) view.keep(normalize_axis(axis, x.rank()));
    return view.finish();
  });
}

Tensor flip(const Tensor& x) { return with_reversed_axes(x, AxisSet().set()); }

Tensor flip(const Tensor& x, const IntOrDims& axes) {
  return in_call(axes_call("flip", x, axes),
                 [&] { return with_reversed_axes(x, normalize_axes(axes, x.rank())); });
}

Tensor slice(const Tensor& x, int64_t axis, std::optional<int64_t> start,
             std::optional<int64_t> stop, int64_t step) {
  const auto work = [&] {
    const int sliced = normalize_axis(axis, x.rank());
    if (step == 0) fail("the step is 0");
    const bool forwards = step > 0;
    const int64_t size = x.shape()[sliced];
    const int64_t first = slice_bound(start.value_or(forwards ? 0 : size), size, forwards);
    const int64_t end = slice_bound(stop.value_or(forwards ? size : -size - 1), size, forwards);
    const int64_t distance = std::max<int64_t>(forwards ? end - first : first - end, 0);
    View view{x};
    for (int other = 0; other < sliced; ++other) view.keep(other);
    view.select(sliced, first, ceil_div(distance, std::abs(std::max(step, -kInt64Max))), step);
    for (int other = sliced + 1; other < x.rank(); ++other) view.keep(other);
    return view.finish();
  };
  return in_call([&] { return text("slice of {} on axis {}", x.shape(), axis); }, work);
}

}  // namespace restride
