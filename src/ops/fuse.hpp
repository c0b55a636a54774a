// To fuse is to add the steps of several calls to one chain, by add_call or Chain::append, and to
// hand that to plan_fused. C++'s ops take tensors, so a Trace shows them the chain's values as
// stand-ins.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "restride/plan.hpp"
#include "steps/chain.hpp"

namespace restride {

// The cache of plans knows the plan by the chain's content. It is never refused for its boxes. A
// Convert in the options applies to each result.
Plan plan_fused(Chain&& chain, std::vector<TensorSpec> inputs, const PlanOptions& options);
// This one copies the chain only if its plan is not in the cache.
Plan plan_fused(const Chain& chain, std::vector<TensorSpec> inputs, const PlanOptions& options);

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

  // Ends the trace.
  Plan plan(Tensors results, const PlanOptions& options);

 private:
  std::vector<TensorSpec> inputs_;
  std::optional<Chain> chain_;
};

}  // namespace restride
