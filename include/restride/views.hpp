/// View ops return the same memory in constant time. Negative axes count from the end.
#pragma once

#include <optional>

#include "restride/tensor.hpp"

namespace restride {

/// Inserts unit axes. The numbers are their places in the result.
RESTRIDE_API Tensor expand_dims(const Tensor& x, const IntOrDims& axes);

/// Removes every unit axis, or those that are named.
RESTRIDE_API Tensor squeeze(const Tensor& x);
RESTRIDE_API Tensor squeeze(const Tensor& x, const IntOrDims& axes);

/// Axis i of the result is axis `axes[i]` of x.
RESTRIDE_API Tensor permute(const Tensor& x, const Dims& axes);

/// Reverses every axis, or those that are named.
RESTRIDE_API Tensor flip(const Tensor& x);
RESTRIDE_API Tensor flip(const Tensor& x, const IntOrDims& axes);

/// Python's `start:stop:step` on one axis.
RESTRIDE_API Tensor slice(const Tensor& x, int64_t axis, std::optional<int64_t> start,
                          std::optional<int64_t> stop, int64_t step = 1);

}  // namespace restride
