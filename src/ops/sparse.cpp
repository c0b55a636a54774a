#include "restride/sparse.hpp"

#include <algorithm>
#include <cstring>

#include "base/check.hpp"
#include "geometry/shape.hpp"
#include "ops/adapt.hpp"
#include "ops/call.hpp"
#include "ops/fuse.hpp"
#include "ops/sparse.hpp"
#include "restride/ops.hpp"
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

Plan plan_reshape(const TensorSpec& indices, Arguments arguments, const PlanOptions& options) {
  const Dims shape = read_as<Dims>(arguments[0]);
  check_indices(indices, shape);
  Regrouping regrouping(shape);
  regrouping.reshape(resolve_shape(shape, read_as<Dims>(arguments[1])));
  return plan_regrouping("sparse_reshape", regrouping, indices, options);
}

Plan plan_rearrange(const TensorSpec& indices, Arguments arguments, const PlanOptions& options) {
  const Dims shape = read_as<Dims>(arguments[0]);
  check_indices(indices, shape);
  const BoundPattern pattern = bind_pattern(shape, read_as<std::string_view>(arguments[1]),
                                            read_as<NamedSizes>(arguments[2]), NewAxes::Refused);
  Regrouping regrouping(shape);
  regrouping.reshape(values_of(pattern.split));
  regrouping.permute(pattern.order);
  regrouping.reshape(values_of(pattern.merged));
  return plan_regrouping("sparse_rearrange", regrouping, indices, options);
}

SparseResult call_sparse(const Op& op, const Tensor& indices, Arguments arguments,
                         const Options& options) {
  if (is_stand_in(indices)) fail("{} rewrites indices, and fuse takes only dense ops", op.name);
  const Plan plan = std::get<Plan>(prepare_call(op, indices, arguments, options));
  return {execute(plan, {&indices, 1}, options), plan.dense_shape()};
}

// Each number is written, and stays if the count moves on: a branch would often be mispredicted.
template <class Index>
int64_t list_kept(const IndexSelection selection, const Tensor& column, int64_t* kept) {
  const std::byte* at = column.address().pointer();
  const int64_t stride = column.byte_strides()[0];
  int64_t count = 0;
  for (int64_t entry = 0, end = column.shape()[0]; entry < end; ++entry) {
    Index index;
    std::memcpy(&index, at + entry * stride, sizeof index);
    kept[count] = entry;
    count += selection.keeps(index) ? 1 : 0;
  }
  return count;
}

constexpr Parameter kShape{"shape", Type::Integers, "The shape that the indices refer to"};

constexpr Op kSparseReshape{
    .name = "sparse_reshape",
    .summary = "Rewrite a sparse tensor's indices for a new shape",
    .slots = {{kShape, {"new_shape", Type::Integers, "The new sizes; one may be -1"}}},
    .call = " to {1}",
    .takes = Takes::Indices,
    .plan_indices = plan_reshape};

constexpr Op kSparseRearrange{
    .name = "sparse_rearrange",
    .summary = "Rewrite a sparse tensor's indices by a pattern",
    .slots = {{kShape,
               {"pattern", Type::Pattern, "Such as 'i j k -> k (i j)'"},
               {"sizes", Type::AxisSizes, "The sizes of axes that the shape does not give", ""}}},
    .call = " by {1}{2}",
    .takes = Takes::Indices,
    .plan_indices = plan_rearrange};

constexpr const Op* kSparseOps[] = {&kSparseReshape, &kSparseRearrange};

}  // namespace

Ops sparse_ops() { return kSparseOps; }

Plan plan_regrouping(std::string_view op, const Regrouping& regrouping, const TensorSpec& indices,
                     const PlanOptions& options) {
  check_indices(indices, regrouping.shape());
  if (options.convert) fail("indices cannot be converted");
  const int64_t entries = indices.shape()[0];
  const Dims& new_shape = regrouping.new_shape();
  const TensorSpec fresh(index_type(indices.dtype(), new_shape, options),
                         {entries, new_shape.size()}, indices.device());
  auto state = std::make_shared<Plan::State>(op, std::vector{indices}, std::vector{fresh}, options);
  state->dense_shape = new_shape;
  if (entries > 0) {
    state->indexing = std::make_unique<PreparedIndexing>();
    state->indexing->plan = {entries, matrix_of(indices), matrix_of(state->outputs[0]),
                             regrouping.shape(), regrouping.groups()};
  }
  return finish_plan(std::move(state), options.kernel);
}

Tensor regroup_columns(const Regrouping& regrouping, std::span<const Tensor> columns,
                       int64_t entry_count, DType index_type) {
  const TensorSpec old(columns.empty() ? index_type : columns[0].dtype(),
                       {entry_count, std::ssize(columns)});
  check_indices(old, regrouping.shape());
  for (const Tensor& column : columns) {
    if (column.dtype() == old.dtype() && column.shape() == Dims{entry_count}) continue;
    fail("the indices on each axis must be {} [{}], but some are {} {}", old.dtype(), entry_count,
         column.dtype(), column.shape());
  }
  const int rank = regrouping.new_shape().size();
  const int64_t size = index_type.size;
  Tensor result = Tensor::empty(index_type, {rank, entry_count});
  const IndexPlan plan{entry_count,
                       matrix_of(old),
                       {rank, size, size, entry_count * size},
                       regrouping.shape(),
                       regrouping.groups()};
  std::vector<Tensor> alike(columns.begin(), columns.end());
  const auto differs = [&](const Tensor& x) { return x.byte_strides() != alike[0].byte_strides(); };
  if (std::any_of(alike.begin(), alike.end(), differs)) {
    for (Tensor& column : alike) column = copy(column);
  }
  run_on_columns(plan, alike, result.address().pointer());
  return result;
}

Tensor select_entries(const IndexSelection& selection, const Tensor& column) {
  if (column.rank() != 1 || (column.dtype() != int32 && column.dtype() != int64)) {
    fail("the indices on an axis must be 1-D, and int32 or int64, not {} {}", column.dtype(),
         column.shape());
  }
  const Tensor kept = Tensor::empty(int64, column.shape());
  const auto list = column.dtype() == int32 ? list_kept<int32_t> : list_kept<int64_t>;
  return {{int64, {list(selection, column, kept.data<int64_t>())}}, kept.address(), kept.owner()};
}

SparseResult sparse_reshape(const Tensor& indices, const Dims& shape, const Dims& new_shape,
                            const Options& options) {
  return call_sparse(kSparseReshape, indices, with(shape, new_shape), options);
}
Plan plan::sparse_reshape(const TensorSpec& indices, const Dims& shape, const Dims& new_shape,
                          const PlanOptions& options) {
  return plan_op(kSparseReshape, indices, with(shape, new_shape), options);
}

SparseResult sparse_rearrange(const Tensor& indices, const Dims& shape, std::string_view pattern,
                              const Sizes& sizes, const Options& options) {
  return call_sparse(kSparseRearrange, indices, with(shape, pattern, sizes), options);
}
Plan plan::sparse_rearrange(const TensorSpec& indices, const Dims& shape, std::string_view pattern,
                            const Sizes& sizes, const PlanOptions& options) {
  return plan_op(kSparseRearrange, indices, with(shape, pattern, sizes), options);
}

}  // namespace restride
