/// Copying ops return fresh C-contiguous memory, or fill `out` and return it.
#pragma once

#include <string_view>

#include "restride/arguments.hpp"
#include "restride/layout.hpp"
#include "restride/options.hpp"
#include "restride/plan.hpp"
#include "restride/tensor.hpp"

namespace restride {

/// Moves channels into blocks of space. `block` is one number, or one per spatial axis.
RESTRIDE_API Tensor depth_to_space(const Tensor& x, const IntOrDims& block, Layout layout,
                                   Order order = Order::DCR, const Options& options = {});

/// The exact inverse of depth_to_space.
RESTRIDE_API Tensor space_to_depth(const Tensor& x, const IntOrDims& block, Layout layout,
                                   Order order = Order::DCR, const Options& options = {});

/// PyTorch's: CRD depth-to-space on the last three axes, and its inverse.
RESTRIDE_API Tensor pixel_shuffle(const Tensor& x, int64_t factor, const Options& options = {});
RESTRIDE_API Tensor pixel_unshuffle(const Tensor& x, int64_t factor, const Options& options = {});

/// `(g c) -> (c g)` on one axis.
RESTRIDE_API Tensor channel_shuffle(const Tensor& x, int64_t groups, int64_t axis = 1,
                                    const Options& options = {});

/// Reorders a convolution's output channels, so that weights trained for a depth-to-space in the
/// `source` order run under the `target` order. `block` has one number per spatial axis.
RESTRIDE_API Tensor reorder_channels(const Tensor& weights, const Dims& block, int64_t axis,
                                     Order source, Order target, const Options& options = {});

/// TensorFlow's N-d forms: axis 0 is the batch, and one spatial axis follows per number in `block`.
/// No margins means all 0. `value` is in the output's dtype: a Convert does not touch it.
RESTRIDE_API Tensor space_to_batch(const Tensor& x, const Dims& block, const Margins& paddings = {},
                                   const Scalar& value = {}, const Options& options = {});
RESTRIDE_API Tensor batch_to_space(const Tensor& x, const Dims& block, const Margins& crops = {},
                                   const Options& options = {});

/// The same elements.
RESTRIDE_API Tensor copy(const Tensor& x, const Options& options = {});

/// einops' rearrange. Always C-contiguous: a view only if the input already lies in that order.
RESTRIDE_API Tensor rearrange(const Tensor& x, std::string_view pattern, const Sizes& sizes = {},
                              const Options& options = {});

/// A view whenever NumPy could make one. One size may be -1.
RESTRIDE_API Tensor reshape(const Tensor& x, const Dims& shape, const Options& options = {});

/// PyTorch's: merges the axes from `start` to `end`, both included. A view when it can be.
RESTRIDE_API Tensor flatten(const Tensor& x, int64_t start = 0, int64_t end = -1,
                            const Options& options = {});

/// Each op's twin, which plans from a description of the input. A plan always copies.
namespace plan {

RESTRIDE_API Plan depth_to_space(const TensorSpec& x, const IntOrDims& block, Layout layout,
                                 Order order = Order::DCR, const PlanOptions& options = {});
RESTRIDE_API Plan space_to_depth(const TensorSpec& x, const IntOrDims& block, Layout layout,
                                 Order order = Order::DCR, const PlanOptions& options = {});
RESTRIDE_API Plan pixel_shuffle(const TensorSpec& x, int64_t factor,
                                const PlanOptions& options = {});
RESTRIDE_API Plan pixel_unshuffle(const TensorSpec& x, int64_t factor,
                                  const PlanOptions& options = {});
RESTRIDE_API Plan channel_shuffle(const TensorSpec& x, int64_t groups, int64_t axis = 1,
                                  const PlanOptions& options = {});
RESTRIDE_API Plan reorder_channels(const TensorSpec& weights, const Dims& block, int64_t axis,
                                   Order source, Order target, const PlanOptions& options = {});
RESTRIDE_API Plan space_to_batch(const TensorSpec& x, const Dims& block,
                                 const Margins& paddings = {}, const Scalar& value = {},
                                 const PlanOptions& options = {});
RESTRIDE_API Plan batch_to_space(const TensorSpec& x, const Dims& block, const Margins& crops = {},
                                 const PlanOptions& options = {});
RESTRIDE_API Plan copy(const TensorSpec& x, const PlanOptions& options = {});
RESTRIDE_API Plan rearrange(const TensorSpec& x, std::string_view pattern, const Sizes& sizes = {},
                            const PlanOptions& options = {});
RESTRIDE_API Plan reshape(const TensorSpec& x, const Dims& shape, const PlanOptions& options = {});
RESTRIDE_API Plan flatten(const TensorSpec& x, int64_t start = 0, int64_t end = -1,
                          const PlanOptions& options = {});

}  // namespace plan
}  // namespace restride
