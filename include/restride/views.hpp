/// View ops return the same memory in constant time. Negative axes count from the end.
#pragma once

#include <concepts>
#include <optional>
#include <vector>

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

/// Consecutive parts of these sizes, which add up to the axis. Any may be 0, and one may be -1.
RESTRIDE_API std::vector<Tensor> split(const Tensor& x, const std::vector<int64_t>& sizes,
                                       int64_t axis = 0);

/// So many equal parts: `split(x, Parts(3))`.
struct Parts {
  explicit Parts(int64_t number) : count(number) {}
  int64_t count;
};
RESTRIDE_API std::vector<Tensor> split(const Tensor& x, Parts parts, int64_t axis = 0);
template <std::integral Number>
void split(const Tensor&, Number, int64_t = 0) = delete;  // Write Parts(n), or a list of sizes.

/// One tensor for each index of the axis, without that axis.
RESTRIDE_API std::vector<Tensor> unstack(const Tensor& x, int64_t axis = 0);

/// NumPy's broadcast_to. The result is read-only.
RESTRIDE_API Tensor broadcast_to(const Tensor& x, const Dims& shape);

/// Sliding windows, read-only. Each named axis then counts its windows, and the windows' own axes
/// follow all others. Without axes, the last ones are meant, one for each size.
RESTRIDE_API Tensor windows(const Tensor& x, const IntOrDims& size, const IntOrDims& step = 1,
                            const OptionalAxes& axes = {});

}  // namespace restride
