// The plan that C holds.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "ops/call.hpp"
#include "restride/restride.h"

// Many are made only to be joined. So one for the CPU that names no output is at first only its
// chain, and is planned when it is first run or explained.
struct restride_plan {
 public:
  restride_plan(const restride::Op& op, restride::Inputs<restride::TensorSpec> inputs,
                restride::Arguments arguments, const restride::PlanOptions& options);
  // As restride_plan_join.
  restride_plan(std::span<restride_plan* const> firsts, const restride_plan& last,
                restride::PlanOptions options);
  restride_plan(const restride_plan& other, const restride::Plan& tuned);
  ~restride_plan();

  const std::vector<restride::TensorSpec>& outputs() const { return outputs_; }
  const restride::Plan& planned() const;
  const std::string& explanation() const;
  bool is_sparse() const { return !chain_; }

  DLTensor like{};  // For the first input's device and dtype, as DLPack names them.
  std::vector<restride::Convert> converts;  // Those that it was planned with.

 private:
  // Whether planning can wait. A GPU's cannot, since a graph may capture the first run.
  bool can_wait(const restride::PlanOptions& options);
  void keep(const restride::Plan& plan);
  const restride::Chain& chain_to_join() const;
  void check_join(std::span<restride_plan* const> firsts) const;

  const restride::Op* op_ = nullptr;  // Null if it is joined.
  std::optional<restride::Chain> chain_;
  std::vector<restride::TensorSpec> inputs_;
  std::vector<restride::TensorSpec> outputs_;
  mutable std::atomic<restride::Plan*> plan_ = nullptr;
  mutable std::atomic<std::string*> explanation_ = nullptr;
};
