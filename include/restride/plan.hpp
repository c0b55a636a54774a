#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "restride/options.hpp"
#include "restride/tensor.hpp"

namespace restride {

/// An op made ready for one description of its input, by the functions in restride::plan.
/// It refers to no tensor and never changes, so many threads may run it at once.
class RESTRIDE_API Plan {
 public:
  struct State;
  explicit Plan(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  // Declared so that a plan is copied, never moved, and thus never left empty.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;

  const TensorSpec& input() const;
  const TensorSpec& output() const;

  /// For a sparse op, the shape that the new indices refer to. Otherwise the output's shape.
  const Dims& dense_shape() const;

  /// Runs on tensors that match input() and output(). Allocates nothing after a thread's first run.
  void run(const Tensor& x, const Tensor& out, const RunOptions& options = {}) const;

  /// The kernel chosen for each step. Most plans have one step; padding has several.
  std::vector<std::string_view> kernels() const;

  /// The steps, with each one's kernel and the reason for it, as text for people.
  std::string explain() const;

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace restride
