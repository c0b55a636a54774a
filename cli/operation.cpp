#include "operation.hpp"

#include "restride/error.hpp"
#include "restride/ops.hpp"
#include "restride/sparse.hpp"
#include "restride/views.hpp"

namespace restride::cli {

Plan Operation::plan_dense(const TensorSpec& x, const PlanOptions& options) const {
  switch (kind) {
    case Kind::Rearrange:
      return plan::rearrange(x, pattern, sizes, options);
    case Kind::DepthToSpace:
      return plan::depth_to_space(x, block, layout.value(), order, options);
    case Kind::SpaceToDepth:
      return plan::space_to_depth(x, block, layout.value(), order, options);
    case Kind::ExpandDims: {
      // A view reads no element, so any address will do to learn its shape.
      char anywhere = 0;
      return plan::reshape(x, expand_dims(Tensor(x, {&anywhere, 0}), new_axes).shape(), options);
    }
    case Kind::SparseReshape:
      break;
  }
  throw Error("sparse-reshape takes a .tns file, or indices in a .npy file");
}

Plan Operation::plan_sparse(const TensorSpec& indices, const Dims& shape) const {
  return kind == Kind::SparseReshape ? plan::sparse_reshape(indices, shape, new_shape)
                                     : plan::sparse_rearrange(indices, shape, pattern, sizes);
}

}  // namespace restride::cli
