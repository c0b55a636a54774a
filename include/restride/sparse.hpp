/// Sparse ops rewrite an N x rank matrix of int32 or int64 indices. Entries keep their order, so
/// the values need not move. int32 comes back as int64 when a new axis needs it or `out` is int64.
#pragma once

#include <string_view>

#include "restride/arguments.hpp"
#include "restride/options.hpp"
#include "restride/plan.hpp"
#include "restride/tensor.hpp"

namespace restride {

struct SparseResult {
  Tensor indices;
  Dims shape;
};

/// `reshape` of the tensor that the indices describe. Its dense size may exceed 2^63.
RESTRIDE_API SparseResult sparse_reshape(const Tensor& indices, const Dims& shape,
                                         const Dims& new_shape, const Options& options = {});

/// `rearrange` of the tensor that the indices describe.
RESTRIDE_API SparseResult sparse_rearrange(const Tensor& indices, const Dims& shape,
                                           std::string_view pattern, const Sizes& sizes = {},
                                           const Options& options = {});

namespace plan {

RESTRIDE_API Plan sparse_reshape(const TensorSpec& indices, const Dims& shape,
                                 const Dims& new_shape, const PlanOptions& options = {});
RESTRIDE_API Plan sparse_rearrange(const TensorSpec& indices, const Dims& shape,
                                   std::string_view pattern, const Sizes& sizes = {},
                                   const PlanOptions& options = {});

}  // namespace plan
}  // namespace restride
