#pragma once

#include <optional>
#include <string>

#include "restride/arguments.hpp"
#include "restride/layout.hpp"
#include "restride/plan.hpp"

namespace restride::cli {

// An op and its arguments, apart from the tensor. Each kind uses some of the fields.
struct Operation {
  enum class Kind { Rearrange, DepthToSpace, SpaceToDepth, ExpandDims, SparseReshape };

  Kind kind = Kind::Rearrange;
  std::string pattern;
  Sizes sizes;
  Dims block;
  std::optional<Layout> layout;
  Order order = Order::DCR;
  Dims new_axes;
  Dims new_shape;

  Plan plan_dense(const TensorSpec& x, const PlanOptions& options = {}) const;
  Plan plan_sparse(const TensorSpec& indices, const Dims& shape) const;
};

}  // namespace restride::cli
