#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "restride/options.hpp"
#include "restride/tensor.hpp"

namespace restride {

/// An argument that takes one tensor, several in braces, or a vector, array or span of them.
struct Tensors {
  Tensors(const Tensor& one) : items(&one, 1) {}
  Tensors(std::initializer_list<Tensor> list) : items(list.begin(), list.size()) {}
  template <std::convertible_to<std::span<const Tensor>> List>
  Tensors(const List& list) : items(list) {}

  std::span<const Tensor> items;
};

/// An op or a chain of ops, made ready for one description of its inputs by the functions in
/// restride::plan. It refers to no tensor and never changes, so many threads may run it at once.
class RESTRIDE_API Plan {
 public:
  struct State;
  explicit Plan(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  /// An empty plan, to assign to later. Any other use of it throws.
  Plan() = default;
  // Declared so that a plan is copied, never moved, and thus never left empty.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;

  /// Whether it is not empty.
  explicit operator bool() const { return state_ != nullptr; }

  /// The first input and output, and all of them.
  const TensorSpec& input() const;
  const TensorSpec& output() const;
  const std::vector<TensorSpec>& inputs() const;
  const std::vector<TensorSpec>& outputs() const;

  /// For a sparse op, the shape that the new indices refer to. Otherwise the output's shape.
  const Dims& dense_shape() const;

  /// Runs on tensors that match inputs() and outputs(). A plan of one pass allocates nothing after
  /// a thread's first run; each further pass allocates a temporary.
  void run(Tensors xs, Tensors outs, const RunOptions& options = {}) const;

  /// Times a few schedules on these tensors, in at most 30 runs, and returns the fastest as a plan
  /// with the same results. That is this one, unless another is clearly faster. Only dense plans on
  /// the CPU have a choice. The outputs hold the result afterwards.
  [[nodiscard]] Plan tune(Tensors xs, Tensors outs, const RunOptions& options = {}) const;

  /// The kernel chosen for each box. Most plans have one box; padding and joining have several.
  std::vector<std::string_view> kernels() const;

  /// The passes and their boxes, with each one's kernel and the reasons, as text for people.
  std::string explain() const;

 private:
  std::shared_ptr<const State> state_;
};

/// Calls keep their recent plans, up to so many bytes in all; 0 keeps none. Until this is called
/// the limit is RESTRIDE_PLAN_CACHE_MB, or else 32 MiB.
RESTRIDE_API void set_plan_cache_limit(int64_t bytes);

}  // namespace restride
