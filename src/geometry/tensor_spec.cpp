#include "base/arithmetic.hpp"
#include "geometry/shape.hpp"
#include "restride/tensor.hpp"

namespace restride {
namespace {

int64_t count_elements(DType dtype, const Dims& shape) {
  if (dtype.size < 1) fail("an element must have 1 byte or more, not {}", dtype.size);
  return in_call([&] { return text("a tensor of {} {}", dtype, shape); },
                 [&] {
                   const int64_t count = element_count(shape);
                   checked_mul(count, dtype.size);
                   return count;
                 });
}

}  // namespace

TensorSpec::TensorSpec(DType dtype, const Dims& shape, const Device& device)
    : dtype_(dtype),
      device_(&device),
      element_count_(count_elements(dtype, shape)),
      span_end_(element_count_ * dtype.size),
      shape_(shape),
      byte_strides_(contiguous_strides(shape, dtype.size)) {}

TensorSpec::TensorSpec(DType dtype, const Dims& shape, const Dims& byte_strides,
                       const Device& device)
    : dtype_(dtype),
      device_(&device),
      element_count_(count_elements(dtype, shape)),
      shape_(shape),
      byte_strides_(byte_strides) {
  if (byte_strides.size() != shape.size()) {
    fail("shape {} needs {} strides, not {}", shape, shape.size(), byte_strides.size());
  }
  if (element_count_ == 0) return;
  span_end_ = dtype.size;
  in_call(
      [&] { return text("a tensor of {} {} with byte strides {}", dtype, shape, byte_strides); },
      [&] {
        for (int axis = 0; axis < rank(); ++axis) {
          const int64_t reach = checked_mul(shape[axis] - 1, byte_strides[axis]);
          int64_t& bound = reach < 0 ? span_begin_ : span_end_;
          bound = checked_add(bound, reach);
        }
        checked_add(span_end_, -span_begin_);
      });
}

bool TensorSpec::is_contiguous() const {
  if (element_count_ == 0) return true;
  int64_t expected = dtype_.size;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1 && byte_strides_[axis] != expected) return false;
    expected *= shape_[axis];
  }
  return true;
}

}  // namespace restride
