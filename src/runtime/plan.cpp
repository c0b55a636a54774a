#include "restride/plan.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "plan/simplify.hpp"
#include "runtime/output_checks.hpp"
#include "runtime/plan_state.hpp"
#include "runtime/tensor.hpp"

namespace restride {
namespace {

void run_copy(const CopyStep& step, KernelArgs args) {
  args.src = step.plan.fill.empty() ? moved_on(args.src, step.plan.src_offset)
                                    : Address{const_cast<std::byte*>(step.plan.fill.data()), 0};
  args.dst = moved_on(args.dst, step.plan.dst_offset);
  step.choice.function(args);
}

int64_t read_index(const Tensor& indices, int64_t entry, int axis, void* stream) {
  const Dims& strides = indices.byte_strides();
  const Address at = moved_on(indices.address(), entry * strides[0] + axis * strides[1]);
  int32_t narrow = 0;
  int64_t wide = 0;
  void* to = indices.dtype() == int32 ? static_cast<void*>(&narrow) : &wide;
  indices.device().download(at, to, indices.dtype().size, stream);
  return indices.dtype() == int32 ? narrow : wide;
}

[[noreturn]] void fail_on_entry(const Tensor& indices, int64_t entry, const Dims& shape,
                                void* stream) {
  Dims values;
  for (int axis = 0; axis < shape.size(); ++axis) {
    values.push_back(read_index(indices, entry, axis, stream));
  }
  int axis = 0;
  while (axis + 1 < shape.size() && values[axis] >= 0 && values[axis] < shape[axis]) ++axis;
  fail("entry {}, {}, is out of range: index {} on axis {} of size {}", entry, values, values[axis],
       axis, shape[axis]);
}

std::string describe_call(const Plan::State& state) {
  if (!state.indexing) return text("{} of {}", state.op, state.input.shape());
  return text("{} of {} to {}", state.op, state.indexing->plan.shape, state.dense_shape);
}

template <class AnyStep>
std::string describe_step(const AnyStep& step, bool forced) {
  return text("{}\n  kernel {}, {} accepts {}\n", to_string(step.plan), step.choice.kernel->name,
              forced ? "forced; it" : "the first in the table to take the plan; it",
              step.choice.kernel->accepts);
}

}  // namespace

Plan::State::State(std::string_view op_name, const TensorSpec& x, const TensorSpec& fresh_output,
                   const PlanOptions& options)
    : op(op_name),
      input(x),
      output(options.out ? *options.out : fresh_output),
      dense_shape(fresh_output.shape()),
      forced(!options.kernel.empty()) {
  if (options.out) check_output_spec(output, fresh_output);
}

int64_t Plan::State::footprint(const Plan& plan) {
  // What a kernel keeps is hidden in its function: mostly tables with an entry for each element of
  // a tile, which is no larger than the copy or than a first-level cache.
  constexpr int64_t kStepBytes = 1024;
  constexpr int64_t kEntryBytes = 8;
  constexpr int64_t kMostEntries = 4096;
  int64_t bytes = int64_t{sizeof(State)} + kStepBytes;
  for (const CopyStep& step : plan.state_->copies) {
    bytes += kStepBytes + kEntryBytes * std::min(element_count(step.plan), kMostEntries);
    bytes += std::ssize(step.plan.fill);
    if (step.plan.conversion)
      bytes += 2 * int64_t{sizeof(float)} * std::ssize(step.plan.conversion->scale);
  }
  return bytes;
}

Plan finish_plan(std::shared_ptr<Plan::State> state, std::string_view forced_kernel) {
  const Device& device = state->input.device();
  // A wrong name is refused even when there is nothing to move.
  if (state->forced) named_kernel(device, forced_kernel);
  for (CopyStep& step : state->copies) {
    step.choice = choose_kernel(step.plan, device, forced_kernel);
  }
  if (state->indexing) {
    state->indexing->choice = choose_kernel(state->indexing->plan, device, forced_kernel);
  }
  return Plan(std::move(state));
}

const TensorSpec& Plan::input() const { return state_->input; }
const TensorSpec& Plan::output() const { return state_->output; }
const Dims& Plan::dense_shape() const { return state_->dense_shape; }

void Plan::run(const Tensor& x, const Tensor& out, const RunOptions& options) const {
  const State& state = *state_;
  const auto work = [&] {
    check_run(x, state.input, out, state.output);
    const KernelArgs args{x.address(), out.address(), options.executor, options.stream,
                          options.check_indices};
    for (const CopyStep& step : state.copies) run_copy(step, args);
    if (!state.indexing) return;
    const int64_t bad_entry = state.indexing->choice.function(args);
    if (bad_entry >= 0) fail_on_entry(x, bad_entry, state.indexing->plan.shape, options.stream);
  };
  in_call([&] { return describe_call(state); }, work);
}

std::vector<std::string_view> Plan::kernels() const {
  std::vector<std::string_view> names;
  names.reserve(state_->copies.size() + 1);
  for (const CopyStep& step : state_->copies) names.push_back(step.choice.kernel->name);
  if (state_->indexing) names.push_back(state_->indexing->choice.kernel->name);
  return names;
}

std::string Plan::explain() const {
  const State& state = *state_;
  const Device& device = state.input.device();
  std::string lines =
      text("{}: {} {} -> {} {} on {}", state.op, state.input.dtype(), state.input.shape(),
           state.output.dtype(), state.output.shape(), device.name());
  lines += device.description().empty() ? "\n" : text(" ({})\n", device.description());
  for (const CopyStep& step : state.copies) lines += describe_step(step, state.forced);
  if (state.indexing) lines += describe_step(*state.indexing, state.forced);
  if (kernels().empty()) lines += "nothing to move\n";
  return lines;
}

}  // namespace restride
