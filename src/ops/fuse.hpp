// Tracing a function of tensors into one chain, and joining plans.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "restride/plan.hpp"
#include "steps/chain.hpp"

namespace restride {

// Whether a tensor stands for a value of a trace. It then lies on a device that holds no data.
bool is_stand_in(const Tensor& x);

// A chain that grows as ops are called on its stand-ins. It belongs to one thread.
class Trace : public std::enable_shared_from_this<Trace> {
 public:
  // Make it with std::make_shared: its stand-ins keep it alive.
  explicit Trace(std::vector<TensorSpec> inputs);

  // The trace of the first stand-in among these tensors.
  static std::shared_ptr<Trace> of(std::span<const Tensor> tensors);

  std::vector<Tensor> inputs();
  Tensor stand_in(Value value);
  // Refuses anything but a stand-in of this trace, and that too once it has been planned.
  Value value_of(const Tensor& x);

  // Ends the trace. A Convert in the options applies to each result.
  Plan plan(Tensors results, const PlanOptions& options);

 private:
  std::vector<TensorSpec> inputs_;
  std::optional<Chain> chain_;
};

// The plan of a traced chain, which the cache of plans knows by its content. It is never refused
// for its boxes.
Plan plan_fused(Chain chain, std::vector<TensorSpec> inputs, const PlanOptions& options);

// One plan that does what `firsts` do and then `last`, whose input i is the output of firsts[i].
// Where that is null, the input stays an input. The new plan's inputs are theirs, in order.
Plan join_plans(std::span<const Plan* const> firsts, const Plan& last, const PlanOptions& options);

}  // namespace restride
