// The ops that return a view when no data has to move, and copy otherwise.
#include <algorithm>

#include "base/arithmetic.hpp"
#include "geometry/pattern.hpp"
#include "geometry/reshape_factors.hpp"
#include "geometry/shape.hpp"
#include "ops/call.hpp"
#include "ops/plan_builder.hpp"
#include "restride/ops.hpp"
#include "runtime/output_checks.hpp"
#include "runtime/tensor.hpp"

namespace restride {
namespace {

// Whether to return the view, if there is one. Refuses `copy = false` when that cannot be.
bool takes_view(bool view_exists, const Options& options) {
  const bool writes = options.out || options.convert;
  if (options.copy == false && writes) fail("copy = false goes with neither out nor convert");
  if (options.copy == false && !view_exists) fail("copy = false, but the data has to move");
  return view_exists && !writes && options.copy != true;
}

bool lies_in_output_order(const TensorSpec& x, const AxisMap& map, const Dims& to_strides) {
  const auto stays = [&](const Factor& f) {
    return f.size == 1 ||
           f.from_step * x.byte_strides()[f.from_axis] == f.to_step * to_strides[f.to_axis];
  };
  return x.element_count() == 0 || std::all_of(map.factors.begin(), map.factors.end(), stays);
}

Dims flattened_shape(const Dims& shape, int64_t start, int64_t end) {
  const Dims sizes = shape.empty() ? Dims{1} : shape;
  const int first = normalize_axis(start, sizes.size());
  const int last = normalize_axis(end, sizes.size());
  if (first > last) fail("the start, axis {}, comes after the end, axis {}", first, last);
  Dims result;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if (axis <= first || axis > last) result.push_back(1);
    result[result.size() - 1] *= sizes[axis];
  }
  return result;
}

std::optional<std::vector<Factor>> one_pass(const TensorSpec& x, const TensorSpec& out,
                                            const std::optional<Convert>& convert) {
  return reshape_factors(x, out, convert ? check_convert(*convert, x).scale_axis : -1);
}

Plan plan_reshape(std::string_view op, const TensorSpec& x, const Dims& shape,
                  const PlanOptions& options) {
  PlanBuilder builder(op, x, shape, options);
  const auto factors = one_pass(x, builder.output(), options.convert);
  if (!factors)
    fail("the gaps in out cut across the input's axes; that takes two passes, not a plan");
  builder.copy(*factors);
  return builder.finish();
}

// Reshapes into an `out` whose gaps do not line up with the input's axes.
Tensor reshape_into_gaps(const Tensor& x, const Dims& shape, const Options& options) {
  Options first = options;
  first.out.reset();
  first.allocate = nullptr;
  Options second = options;
  second.convert.reset();
  const Tensor reshaped = reshape(x, shape, first);
  check_output_spec(options.out->spec(), reshaped.spec());
  check_output_memory(*options.out, x);
  return copy(reshaped, second);
}

template <class Describe, class MakeShape>
Tensor view_or_copy(std::string_view op, const Tensor& x, const Describe& call,
                    const MakeShape& make_shape, const Options& options) {
  const Dims shape = in_call(call, make_shape);
  std::optional<Tensor> result = in_call(call, [&]() -> std::optional<Tensor> {
    element_count(shape);
    const std::optional<Dims> strides =
        reshaped_strides(x.shape(), x.byte_strides(), shape, x.dtype().size);
    if (takes_view(strides.has_value(), options) && strides) return view_of(x, shape, *strides);
    if (options.out && options.out->shape() == shape &&
        !one_pass(x.spec(), options.out->spec(), options.convert)) {
      return reshape_into_gaps(x, shape, options);
    }
    return std::nullopt;
  });
  if (result) return *result;
  const auto make_plan = [&] { return plan_reshape(op, x.spec(), shape, planning(options)); };
  return execute(in_call(call, make_plan), x, options);
}

auto rearrange_call(const Dims& shape, std::string_view pattern, const Sizes& sizes) {
  return [&shape, pattern, &sizes] {
    return text("rearrange of {} by {}", shape, describe_pattern(pattern, sizes));
  };
}

auto reshape_call(const Dims& shape, const Dims& new_shape) {
  return [&] { return text("reshape of {} to {}", shape, new_shape); };
}

auto flatten_call(const Dims& shape, int64_t start, int64_t end) {
  return [&shape, start, end] { return text("flatten of {}, axes {} to {}", shape, start, end); };
}

}  // namespace

Plan plan::rearrange(const TensorSpec& x, std::string_view pattern, const Sizes& sizes,
                     const PlanOptions& options) {
  return in_call(rearrange_call(x.shape(), pattern, sizes), [&] {
    return plan_map("rearrange", x, pattern_map(x.shape(), pattern, sizes), options);
  });
}

Plan plan::reshape(const TensorSpec& x, const Dims& shape, const PlanOptions& options) {
  return in_call(reshape_call(x.shape(), shape), [&] {
    return plan_reshape("reshape", x, resolve_shape(x.shape(), shape), options);
  });
}

Plan plan::flatten(const TensorSpec& x, int64_t start, int64_t end, const PlanOptions& options) {
  return in_call(flatten_call(x.shape(), start, end), [&] {
    return plan_reshape("flatten", x, flattened_shape(x.shape(), start, end), options);
  });
}

Tensor rearrange(const Tensor& x, std::string_view pattern, const Sizes& sizes,
                 const Options& options) {
  const auto call = rearrange_call(x.shape(), pattern, sizes);
  const AxisMap map = in_call(call, [&] { return pattern_map(x.shape(), pattern, sizes); });
  const Dims strides =
      in_call(call, [&] { return contiguous_strides(map.to_shape, x.dtype().size); });
  if (in_call(call,
              [&] { return takes_view(lies_in_output_order(x.spec(), map, strides), options); })) {
    return view_of(x, map.to_shape, strides);
  }
  const auto make_plan = [&] { return plan_map("rearrange", x.spec(), map, planning(options)); };
  return execute(in_call(call, make_plan), x, options);
}

Tensor reshape(const Tensor& x, const Dims& shape, const Options& options) {
  const auto make_shape = [&] { return resolve_shape(x.shape(), shape); };
  return view_or_copy("reshape", x, reshape_call(x.shape(), shape), make_shape, options);
}

Tensor flatten(const Tensor& x, int64_t start, int64_t end, const Options& options) {
  const auto make_shape = [&] { return flattened_shape(x.shape(), start, end); };
  return view_or_copy("flatten", x, flatten_call(x.shape(), start, end), make_shape, options);
}

}  // namespace restride
