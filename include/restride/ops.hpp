/// Copying ops return fresh C-contiguous memory, or fill `out` and return it.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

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

/// The same for tensors of one shape, which are first stacked on a new axis 0.
RESTRIDE_API Tensor rearrange(const std::vector<Tensor>& xs, std::string_view pattern,
                              const Sizes& sizes = {}, const Options& options = {});

/// einops' repeat: a rearrange whose right side may have new axes, by name or by number.
RESTRIDE_API Tensor repeat(const Tensor& x, std::string_view pattern, const Sizes& sizes = {},
                           const Options& options = {});
RESTRIDE_API Tensor repeat(const std::vector<Tensor>& xs, std::string_view pattern,
                           const Sizes& sizes = {}, const Options& options = {});

/// NumPy's pad, with a pair of margins for each axis. `value` is in the output's dtype.
RESTRIDE_API Tensor pad(const Tensor& x, const Margins& margins, PadMode mode = PadMode::Constant,
                        const Scalar& value = {}, const Options& options = {});

/// NumPy's roll. Without axes it rolls the flattened tensor.
RESTRIDE_API Tensor roll(const Tensor& x, const IntOrDims& shift, const OptionalAxes& axes = {},
                         const Options& options = {});

/// Joins tensors of one dtype and device, along an axis that they have or along a new one.
/// A Convert's axis is one of the result.
RESTRIDE_API Tensor concatenate(const std::vector<Tensor>& xs, int64_t axis = 0,
                                const Options& options = {});
RESTRIDE_API Tensor stack(const std::vector<Tensor>& xs, int64_t axis = 0,
                          const Options& options = {});

/// NumPy's take: the axes of `indices` stand in place of `axis`. They are integers, on the host or
/// on x's device. A negative one counts from the end, and one out of range is an error. With
/// `fill`, every index outside 0 to n - 1 gives that value.
RESTRIDE_API Tensor take(const Tensor& x, const Tensor& indices, int64_t axis = 0,
                         const std::optional<Scalar>& fill = {}, const Options& options = {});
RESTRIDE_API Tensor take(const Tensor& x, const std::vector<int64_t>& indices, int64_t axis = 0,
                         const std::optional<Scalar>& fill = {}, const Options& options = {});

/// ONNX's `saturate(round(x / scale) + zero_point)` and `(x - zero_point) * scale`. Each of the two
/// is one number, or a tensor with one for each block. `block` has a size for each axis, and the
/// last block of an axis may be short. Without it, each of their sizes is x's or 1.
RESTRIDE_API Tensor quantize(const Tensor& x, const NumberOr<Tensor>& scale, DType dtype,
                             const Dims& block = {}, const NumberOr<Tensor>& zero_point = 0,
                             const Options& options = {});
RESTRIDE_API Tensor dequantize(const Tensor& x, const NumberOr<Tensor>& scale, DType dtype,
                               const Dims& block = {}, const NumberOr<Tensor>& zero_point = 0,
                               const Options& options = {});

/// A view whenever NumPy could make one. One size may be -1.
RESTRIDE_API Tensor reshape(const Tensor& x, const Dims& shape, const Options& options = {});

/// PyTorch's: merges the axes from `start` to `end`, both included. A view when it can be.
RESTRIDE_API Tensor flatten(const Tensor& x, int64_t start = 0, int64_t end = -1,
                            const Options& options = {});

/// Each op's plan, made from a description of the input. A plan always copies.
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
RESTRIDE_API Plan rearrange(const std::vector<TensorSpec>& xs, std::string_view pattern,
                            const Sizes& sizes = {}, const PlanOptions& options = {});
RESTRIDE_API Plan repeat(const TensorSpec& x, std::string_view pattern, const Sizes& sizes = {},
                         const PlanOptions& options = {});
RESTRIDE_API Plan repeat(const std::vector<TensorSpec>& xs, std::string_view pattern,
                         const Sizes& sizes = {}, const PlanOptions& options = {});
RESTRIDE_API Plan pad(const TensorSpec& x, const Margins& margins, PadMode mode = PadMode::Constant,
                      const Scalar& value = {}, const PlanOptions& options = {});
RESTRIDE_API Plan roll(const TensorSpec& x, const IntOrDims& shift, const OptionalAxes& axes = {},
                       const PlanOptions& options = {});
RESTRIDE_API Plan concatenate(const std::vector<TensorSpec>& xs, int64_t axis = 0,
                              const PlanOptions& options = {});
RESTRIDE_API Plan stack(const std::vector<TensorSpec>& xs, int64_t axis = 0,
                        const PlanOptions& options = {});
/// The inputs of these three are x and then their other tensors, whose values may change with each
/// run.
RESTRIDE_API Plan take(const TensorSpec& x, const TensorSpec& indices, int64_t axis = 0,
                       const std::optional<Scalar>& fill = {}, const PlanOptions& options = {});
RESTRIDE_API Plan quantize(const TensorSpec& x, const NumberOr<TensorSpec>& scale, DType dtype,
                           const Dims& block = {}, const NumberOr<TensorSpec>& zero_point = 0,
                           const PlanOptions& options = {});
RESTRIDE_API Plan dequantize(const TensorSpec& x, const NumberOr<TensorSpec>& scale, DType dtype,
                             const Dims& block = {}, const NumberOr<TensorSpec>& zero_point = 0,
                             const PlanOptions& options = {});

RESTRIDE_API Plan reshape(const TensorSpec& x, const Dims& shape, const PlanOptions& options = {});
RESTRIDE_API Plan flatten(const TensorSpec& x, int64_t start = 0, int64_t end = -1,
                          const PlanOptions& options = {});

/// What a fused function returns: one stand-in, or several.
struct Results {
  Results(const Tensor& one) : items{one} {}
  Results(std::vector<Tensor> list) : items(std::move(list)) {}

  std::vector<Tensor> items;
};

/// One plan for a whole chain of ops. `function` is called once, with a stand-in for each input: a
/// tensor with a dtype and a shape but no data, which every dense op takes. A Convert in `options`
/// applies to each result.
RESTRIDE_API Plan fuse(const std::vector<TensorSpec>& inputs,
                       const std::function<Results(const std::vector<Tensor>&)>& function,
                       const PlanOptions& options = {});
RESTRIDE_API Plan fuse(const TensorSpec& input,
                       const std::function<Results(const Tensor&)>& function,
                       const PlanOptions& options = {});

}  // namespace plan
}  // namespace restride
