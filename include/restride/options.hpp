#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "restride/executor.hpp"
#include "restride/tensor.hpp"

namespace restride {

/// Turns each element into `x * scale + bias` as `dtype`, in the same pass as the move. It reads
/// and writes the integers and floats of every size, and also reads bool8.
///
/// A cast is rounded once, half to even. To an integer or a float8 it saturates, and NaN gives the
/// integer 0. With a scale or a bias the arithmetic is float32, or float64 if either type is that
/// or an integer of 32 or 64 bits.
struct Convert {
  DType dtype;
  /// Each is empty (skipped), one number, or one number per index of the input's `axis`.
  std::vector<float> scale = {};
  std::vector<float> bias = {};
  std::optional<int64_t> axis = {};
  /// In place of `scale` and `bias`, for float64 arithmetic to keep all their digits.
  std::vector<double> double_scale = {};
  std::vector<double> double_bias = {};

  /// `(x - mean) / deviation`, as the scale `1 / deviation` and the bias `-mean / deviation`.
  RESTRIDE_API static Convert normalize(DType dtype, const std::vector<double>& mean,
                                        const std::vector<double>& deviation,
                                        std::optional<int64_t> axis = {});
};

/// Returns so many bytes on the plan's device, for use between its passes. They are released as
/// soon as the work on them is queued, so on a GPU they may be reused only in the stream's order.
using TemporaryAllocator = std::function<std::shared_ptr<void>(int64_t bytes)>;

/// The last argument of a copying op. Name the fields, in this order: `{.out = frame}`.
struct Options {
  /// Where the result goes. It may be strided, but may overlap neither itself nor the input.
  std::optional<Tensor> out = {};
  std::optional<Convert> convert = {};
  /// For rearrange, reshape and flatten: true always copies, false refuses to.
  std::optional<bool> copy = {};
  /// Runs CPU work in place of the built-in pool.
  Executor* executor = nullptr;
  /// A GPU's stream, such as a cudaStream_t.
  void* stream = nullptr;
  /// False skips the range check of indices where that costs a pass or a wait for a GPU.
  bool check_indices = true;
  /// Forces the kernel of this name. On the CPU, settings that Plan::explain prints may follow it
  /// or stand in its place: "cpu.transpose stream=0 tile=8192".
  std::string_view kernel = {};
  /// Supplies the memory of a fresh result, in place of the device.
  std::function<Tensor(const TensorSpec&)> allocate = {};
  /// The same for the temporaries of a plan of several passes.
  TemporaryAllocator allocate_temporary = {};
};

/// The options that shape a plan.
struct PlanOptions {
  /// The output that the plan will run on, if that is not C-contiguous.
  std::optional<TensorSpec> out = {};
  std::optional<Convert> convert = {};
  std::string_view kernel = {};
  /// In place of `out`, for a fused function with several results: all the outputs.
  std::vector<TensorSpec> outs = {};
};

/// The options that may differ from one run of a plan to the next.
struct RunOptions {
  Executor* executor = nullptr;
  void* stream = nullptr;
  bool check_indices = true;
  TemporaryAllocator allocate_temporary = {};
};

}  // namespace restride
