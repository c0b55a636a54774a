#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "restride/options.hpp"
#include "restride/tensor.hpp"

namespace restride {

/// An op or a chain of ops, made ready for one description of its inputs by the functions in
/// restride::plan. It refers to no tensor and never changes, so many threads may run it at once.
class RESTRIDE_API Plan {
 public:
  struct State;
  explicit Plan(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  // Declared so that a plan is copied, never moved, and thus never left empty.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;

  const std::vector<TensorSpec>& inputs() const;
  const TensorSpec& output() const;

  /// For a sparse op, the shape that the new indices refer to. Otherwise the output's shape.
  const Dims& dense_shape() const;

  /// Runs on tensors that match inputs() and output(). A plan of one pass allocates nothing after a
  /// thread's first run; each further pass allocates a temporary.
  void run(const Tensor& x, const Tensor& out, const RunOptions& options = {}) const;
  void run(const std::vector<Tensor>& xs, const Tensor& out, const RunOptions& options = {}) const;

  /// The kernel chosen for each box. Most plans have one box; padding and joining have several.
  std::vector<std::string_view> kernels() const;

  /// The passes and their boxes, with each one's kernel and the reasons, as text for people.
  std::string explain() const;

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace restride
