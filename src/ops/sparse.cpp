#include "restride/sparse.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "geometry/pattern.hpp"
#include "geometry/shape.hpp"
#include "ops/call.hpp"
#include "plan/index_groups.hpp"
#include "runtime/plan_state.hpp"

namespace restride {
namespace {

void check_indices(const TensorSpec& indices, const Dims& shape) {
  check_sizes(shape);
  if (indices.dtype() != int32 && indices.dtype() != int64) {
    fail("the indices must be int32 or int64, not {}", indices.dtype());
  }
  if (indices.rank() != 2) fail("the indices must be 2-D, not {}", indices.shape());
  if (indices.shape()[1] != shape.size()) {
    fail("the indices have {} columns, but the rank is {}", indices.shape()[1], shape.size());
  }
}

DType index_type(DType old_type, const Dims& new_shape, const PlanOptions& options) {
  if (options.out && options.out->dtype() == int64) return int64;
  const auto is_long = [](int64_t size) { return size - 1 > INT32_MAX; };
  return std::any_of(new_shape.begin(), new_shape.end(), is_long) ? int64 : old_type;
}

IndexMatrix matrix_of(const TensorSpec& indices) {
  // A stride that is never stepped over may be anything; kernels get the contiguous one.
  const Dims& shape = indices.shape();
  Dims strides = contiguous_strides(shape, indices.dtype().size);
  for (int axis = 0; axis < 2; ++axis) {
    if (shape[axis] > 1 && !has_zero(shape)) strides[axis] = indices.byte_strides()[axis];
  }
  return {static_cast<int>(shape[1]), indices.dtype().size, strides[0], strides[1]};
}

Plan plan_indices(std::string_view op, const TensorSpec& indices, const Dims& shape,
                  const Dims& new_shape, std::vector<IndexGroup> groups,
                  const PlanOptions& options) {
  if (options.convert) fail("indices cannot be converted");
  const int64_t entries = indices.shape()[0];
  const TensorSpec fresh(index_type(indices.dtype(), new_shape, options),
                         {entries, new_shape.size()}, indices.device());
  auto state = std::make_shared<Plan::State>(op, indices, fresh, options);
  state->dense_shape = new_shape;
  if (entries > 0) {
    state->indexing = std::make_unique<IndexStep>();
    state->indexing->plan = {entries, matrix_of(indices), matrix_of(state->output), shape,
                             std::move(groups)};
  }
  return finish_plan(std::move(state), options.kernel);
}

SparseResult execute_sparse(const Plan& plan, const Tensor& indices, const Options& options) {
  return {execute(plan, indices, options), plan.dense_shape()};
}

}  // namespace

Plan plan::sparse_reshape(const TensorSpec& indices, const Dims& shape, const Dims& new_shape,
                          const PlanOptions& options) {
  const auto call = [&] { return text("sparse_reshape of {} to {}", shape, new_shape); };
  return in_call(call, [&] {
    check_indices(indices, shape);
    const Dims resolved = resolve_shape(shape, new_shape);
    return plan_indices("sparse_reshape", indices, shape, resolved, reshape_groups(shape, resolved),
                        options);
  });
}

Plan plan::sparse_rearrange(const TensorSpec& indices, const Dims& shape, std::string_view pattern,
                            const Sizes& sizes, const PlanOptions& options) {
  const auto call = [&] {
    return text("sparse_rearrange of {} by {}", shape, describe_pattern(pattern, sizes));
  };
  return in_call(call, [&] {
    check_indices(indices, shape);
    const AxisMap map = pattern_map(shape, pattern, sizes);
    return plan_indices("sparse_rearrange", indices, shape, map.to_shape, map_groups(map), options);
  });
}

SparseResult sparse_reshape(const Tensor& indices, const Dims& shape, const Dims& new_shape,
                            const Options& options) {
  return execute_sparse(plan::sparse_reshape(indices.spec(), shape, new_shape, planning(options)),
                        indices, options);
}

SparseResult sparse_rearrange(const Tensor& indices, const Dims& shape, std::string_view pattern,
                              const Sizes& sizes, const Options& options) {
  return execute_sparse(
      plan::sparse_rearrange(indices.spec(), shape, pattern, sizes, planning(options)), indices,
      options);
}

}  // namespace restride
