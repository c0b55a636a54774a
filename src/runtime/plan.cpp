#include "restride/plan.hpp"

#include "base/check.hpp"
#include "runtime/output_checks.hpp"
#include "runtime/plan_state.hpp"
#include "runtime/tensor.hpp"

namespace restride {
namespace {

std::shared_ptr<void> allocate_temporary(const Device& device, int64_t bytes,
                                         const RunOptions& options) {
  if (!options.allocate_temporary) return device.allocate_temporary(bytes, options.stream);
  std::shared_ptr<void> memory = options.allocate_temporary(bytes);
  if (!memory && bytes > 0) fail<OutOfMemory>("allocate_temporary gave no {} bytes", bytes);
  return memory;
}

void run_passes(const Plan::State& state, std::span<const Tensor> xs, const Tensor& out,
                const RunOptions& options) {
  const size_t last = state.passes.size() - 1;
  std::vector<std::shared_ptr<void>> temporaries(last);
  for (size_t i = 0; i < last; ++i) {
    const PreparedPass& prepared = state.passes[i];
    temporaries[i] = allocate_temporary(state.device(), prepared.pass().temporary_bytes, options);
    prepared.run({xs, temporaries, {temporaries[i].get(), 0}, options});
    for (size_t earlier = 0; earlier <= i; ++earlier) {
      if (state.passes[earlier].pass().last_reader <= i) temporaries[earlier].reset();
    }
  }
  state.passes[last].run({xs, temporaries, out.address(), options});
}

int64_t read_index(const Tensor& indices, int64_t offset, void* stream) {
  const Address at = moved_on(indices.address(), offset);
  int32_t narrow = 0;
  int64_t wide = 0;
  void* to = indices.dtype() == int32 ? static_cast<void*>(&narrow) : &wide;
  indices.device().download(at, to, indices.dtype().size, stream);
  return indices.dtype() == int32 ? narrow : wide;
}

[[noreturn]] void fail_on_entry(int64_t entry, const Dims& values, const Dims& shape) {
  int axis = 0;
  while (axis + 1 < shape.size() && values[axis] >= 0 && values[axis] < shape[axis]) ++axis;
  fail("entry {}, {}, is out of range: index {} on axis {} of size {}", entry, values, values[axis],
       axis, shape[axis]);
}

void run_indexing(const PreparedIndexing& indexing, const Tensor& x, const Tensor& out,
                  const RunOptions& options, bool out_is_fresh) {
  KernelArgs args{x.address(), out.address(), options.executor, options.stream,
                  options.check_indices};
  int64_t bad_entry = -1;
  // A kernel finds a bad index while it writes, which is too late for the caller's own memory.
  if (args.check_indices && !out_is_fresh) {
    bad_entry = indexing.find_bad_entry(args);
    args.check_indices = false;
  }
  if (bad_entry < 0) bad_entry = indexing.choice.function(args);
  if (bad_entry < 0) return;
  const Dims& strides = x.byte_strides();
  Dims values;
  for (int axis = 0; axis < x.shape()[1]; ++axis) {
    values.push_back(read_index(x, bad_entry * strides[0] + axis * strides[1], options.stream));
  }
  fail_on_entry(bad_entry, values, indexing.plan.shape);
}

std::string describe_call(const Plan::State& state) {
  if (state.indexing) {
    return text("{} of {} to {}", state.op, state.indexing->plan.shape, state.dense_shape);
  }
  return text("{} of {}", state.op, describe_inputs(state.inputs[0].shape(), state.inputs.size()));
}

std::string describe_pass(const Plan::State& state, size_t number) {
  const Pass& pass = state.passes[number].pass();
  const size_t count = pass.copies.size();
  std::string lines;
  if (count > 1 || state.passes.size() > 1) {
    lines = text("pass {} of {}: {} {}", number + 1, state.passes.size(), count,
                 count == 1 ? "box" : "boxes");
    if (!pass.reason.empty()) {
      lines += text(" into a temporary of {} bytes, because {}", pass.temporary_bytes, pass.reason);
    }
    lines += "\n";
  }
  return lines + state.passes[number].describe_boxes(state.inputs.size());
}

}  // namespace

void run_on_columns(const IndexPlan& plan, std::span<const Tensor> columns, std::byte* dst) {
  std::vector<IndexColumn> places;
  for (const Tensor& column : columns) {
    places.push_back(
        {column.address().pointer(), plan.entry_count > 1 ? column.byte_strides()[0] : 0});
  }
  const int64_t bad_entry = rewrite_host_columns(plan, places, dst);
  if (bad_entry < 0) return;
  Dims values;
  for (const Tensor& column : columns) {
    values.push_back(read_index(column, bad_entry * column.byte_strides()[0], nullptr));
  }
  fail_on_entry(bad_entry, values, plan.shape);
}

std::string describe_inputs(const Dims& first_shape, size_t count) {
  return count == 1 ? to_string(first_shape) : text("{} tensors", count);
}

Plan::State::State(std::string_view op_name, std::vector<TensorSpec> input_specs,
                   const TensorSpec& fresh_output, const PlanOptions& options)
    : op(op_name),
      inputs(std::move(input_specs)),
      output(options.out ? *options.out : fresh_output),
      dense_shape(fresh_output.shape()),
      forced(!options.kernel.empty()) {
  if (options.out) check_output_spec(output, fresh_output);
}

int64_t Plan::State::footprint() const {
  constexpr int64_t kIndexingBytes = 1024;
  int64_t bytes = int64_t{sizeof(State)} + std::ssize(inputs) * int64_t{sizeof(TensorSpec)};
  bytes += chain ? chain->footprint() : kIndexingBytes;
  for (const PreparedPass& prepared : passes) bytes += prepared.footprint();
  return bytes;
}

void Plan::State::run(std::span<const Tensor> xs, const Tensor& out, const RunOptions& options,
                      bool out_is_fresh) const {
  const auto work = [&] {
    check_run(xs, inputs, out, output);
    if (!passes.empty()) run_passes(*this, xs, out, options);
    if (indexing) run_indexing(*indexing, xs[0], out, options, out_is_fresh);
  };
  in_call([&] { return describe_call(*this); }, work);
}

Plan finish_plan(std::shared_ptr<Plan::State> state, std::string_view forced_kernel) {
  // A wrong name is refused even when there is nothing to move.
  if (state->forced) named_kernel(state->device(), forced_kernel);
  if (const auto& indexing = state->indexing) {
    const IndexPlan& plan = indexing->plan;
    indexing->check = {plan.entry_count, plan.src, {0, plan.dst.index_bytes}, plan.shape, {}};
    indexing->find_bad_entry = choose_kernel(indexing->check, state->device(), {}).function;
    indexing->choice = choose_kernel(plan, state->device(), forced_kernel);
  }
  return Plan(std::move(state));
}

Plan plan_chain(std::string_view op, Chain chain, std::vector<TensorSpec> inputs,
                const PlanOptions& options, PastLimit past_limit) {
  const Node& result = chain.nodes()[chain.result()];
  const TensorSpec fresh(result.dtype, result.shape, inputs[0].device());
  auto state = std::make_shared<Plan::State>(op, std::move(inputs), fresh, options);
  for (Pass& pass : plan_passes(chain, state->inputs, state->output, past_limit)) {
    state->passes.emplace_back(std::move(pass), state->device(), options.kernel);
  }
  state->chain = std::move(chain);
  return finish_plan(std::move(state), options.kernel);
}

const std::vector<TensorSpec>& Plan::inputs() const { return state_->inputs; }
const TensorSpec& Plan::output() const { return state_->output; }
const Dims& Plan::dense_shape() const { return state_->dense_shape; }

void Plan::run(const Tensor& x, const Tensor& out, const RunOptions& options) const {
  state_->run({&x, 1}, out, options);
}

void Plan::run(const std::vector<Tensor>& xs, const Tensor& out, const RunOptions& options) const {
  state_->run(xs, out, options);
}

std::vector<std::string_view> Plan::kernels() const {
  std::vector<std::string_view> names;
  for (const PreparedPass& prepared : state_->passes) {
    for (const BoxCopy& box : prepared.pass().copies) {
      names.push_back(prepared.kernel_of(box).name);
    }
  }
  if (state_->indexing) names.push_back(state_->indexing->choice.kernel->name);
  return names;
}

std::string Plan::explain() const {
  const State& state = *state_;
  const Device& device = state.device();
  const TensorSpec& first = state.inputs[0];
  const std::string from = state.inputs.size() == 1 ? text("{} {}", first.dtype(), first.shape())
                                                    : text("{} tensors", state.inputs.size());
  std::string lines = text("{}: {} -> {} {} on {}", state.op, from, state.output.dtype(),
                           state.output.shape(), device.name());
  lines += device.description().empty() ? "\n" : text(" ({})\n", device.description());
  for (size_t i = 0; i < state.passes.size(); ++i) lines += describe_pass(state, i);
  if (const auto& indexing = state.indexing) {
    lines += to_string(indexing->plan) + describe_choice(*indexing->choice.kernel, state.forced);
  }
  if (kernels().empty()) lines += "nothing to move\n";
  return lines;
}

}  // namespace restride
