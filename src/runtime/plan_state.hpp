// What a Plan holds.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string_view>
#include <vector>

#include "base/thread_spare.hpp"
#include "restride/plan.hpp"
#include "runtime/program.hpp"
#include "runtime/registry.hpp"

namespace restride {

struct PreparedIndexing {
  IndexPlan plan;
  Choice<IndexFunction> choice;
  // The same indices to a result without columns, which only checks them.
  IndexPlan check;
  IndexFunction find_bad_entry;
};

// Where one run's inputs lie, and then its outputs. A thread allocates only for its longest list.
class AddressList {
 public:
  explicit AddressList(size_t count) {
    if (count <= few_.size()) return;
    many_.emplace()->resize(count);
    first_ = (*many_)->data();
  }

  size_t size() const { return size_; }
  void push_back(Address address) { first_[size_++] = address; }
  std::span<const Address> all() const { return {first_, size_}; }

 private:
  std::array<Address, 4> few_;
  std::optional<ThreadSpare<std::vector<Address>>> many_;
  Address* first_ = few_.data();
  size_t size_ = 0;
};

struct Plan::State {
  // The outputs are those of the options, if they suit the fresh ones.
  State(std::string_view op_name, std::vector<TensorSpec> input_specs,
        std::vector<TensorSpec> fresh, const PlanOptions& options);

  // Refuses an empty plan.
  static const State& of(const Plan& plan);

  // Roughly the bytes that the plan keeps, for those who keep many. It errs on the high side.
  int64_t footprint() const;

  // Plan::run. A failure may leave anything in fresh outputs.
  void run(std::span<const Tensor> xs, std::span<const Tensor> outs, const RunOptions& options,
           bool are_fresh = false) const;
  // The same for tensors that the caller knows to be as planned, and writable.
  void run(const AddressList& addresses, const RunOptions& options, bool are_fresh = false) const;

  // Whether find_gradients finds every input's. That is worked out once.
  bool gradients_are_moves() const;

  const Device& device() const { return outputs[0].device(); }

  std::string_view op;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  Dims dense_shape;
  std::string forced;  // PlanOptions::kernel.
  // A dense plan has a program, and the chain that it came from, for its gradient.
  std::optional<Program> program;
  std::optional<Chain> chain;
  mutable std::atomic<int8_t> gradient_moves = -1;  // Until it is known.
  // A sparse plan has this instead, unless there are no entries.
  std::unique_ptr<PreparedIndexing> indexing;
};

// Chooses a sparse plan's kernel. That may refer to the IndexPlan, which must thus be complete.
Plan finish_plan(std::shared_ptr<Plan::State> state, std::string_view forced_kernel);

// C-contiguous tensors for the chain's results.
std::vector<TensorSpec> fresh_outputs(const Chain& chain, std::span<const TensorSpec> inputs);

Plan plan_chain(std::string_view op, Chain chain, std::vector<TensorSpec> inputs,
                const PlanOptions& options, PastLimit past_limit);

// A dense plan, with one of its alternatives forced on top of what it has; without words, with
// nothing forced. Empty if a kernel that the words name refuses it.
Plan replanned(const Plan& plan, std::string_view words);

// Runs a sparse plan on the host, from one tensor of indices for each axis, all of one stride. No
// registered kernel sees it, since those take a matrix.
void run_on_columns(IndexPlan plan, std::span<const Tensor> columns, std::byte* dst);

// "[2, 3]" for one input, and "64 tensors" for more, for messages.
std::string describe_inputs(const Dims& first_shape, size_t count);

}  // namespace restride
