#include "restride/plan.hpp"

#include "base/check.hpp"
#include "runtime/output_checks.hpp"
#include "runtime/plan_state.hpp"
#include "runtime/tensor.hpp"
#include "steps/gradient.hpp"

namespace restride {
namespace {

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

void run_indexing(const PreparedIndexing& indexing, const Tensor& x, Address out,
                  const RunOptions& options, bool out_is_fresh) {
  KernelArgs args{x.address(), out, options.executor, options.stream, options.check_indices};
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

std::string describe_specs(std::span<const TensorSpec> specs) {
  return specs.size() == 1 ? text("{} {}", specs[0].dtype(), specs[0].shape())
                           : text("{} tensors", specs.size());
}

}  // namespace

void run_on_columns(IndexPlan plan, std::span<const Tensor> columns, std::byte* dst) {
  const auto address = [](const Tensor& x) {
    return reinterpret_cast<intptr_t>(x.address().pointer());
  };
  for (const Tensor& column : columns) {
    plan.src.entry_stride = plan.entry_count > 1 ? column.byte_strides()[0] : 0;
    plan.src.columns.push_back(address(column) - address(columns[0]));
  }
  const Address first = columns.empty() ? Address() : columns[0].address();
  const int64_t bad_entry = choose_kernel(plan, host(), "cpu.index").function({first, {dst, 0}});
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
                   std::vector<TensorSpec> fresh, const PlanOptions& options)
    : op(op_name),
      inputs(std::move(input_specs)),
      outputs(std::move(fresh)),
      dense_shape(outputs[0].shape()),
      forced(options.kernel) {
  if (options.out && !options.outs.empty()) fail("give either out or outs");
  const auto given = options.out ? std::span(&*options.out, 1) : std::span(options.outs);
  if (given.empty()) return;
  check_output_specs(given, outputs);
  std::copy(given.begin(), given.end(), outputs.begin());
}

const Plan::State& Plan::State::of(const Plan& plan) {
  if (!plan) fail("the plan is empty; assign one that restride::plan has made");
  return *plan.state_;
}

int64_t Plan::State::footprint() const {
  constexpr int64_t kIndexingBytes = 1024;
  const int64_t specs = std::ssize(inputs) + std::ssize(outputs);
  return int64_t{sizeof(State)} + specs * int64_t{sizeof(TensorSpec)} +
         (chain && program ? 2 * chain->footprint() + program->footprint() : kIndexingBytes);
}

bool Plan::State::gradients_are_moves() const {
  if (gradient_moves < 0) {
    gradient_moves = chain && find_gradients(*chain, std::vector(inputs.size(), true)) ? 1 : 0;
  }
  return gradient_moves > 0;
}

void Plan::State::run(std::span<const Tensor> xs, std::span<const Tensor> outs,
                      const RunOptions& options, bool are_fresh) const {
  in_call([&] { return describe_call(*this); }, [&] { check_tensors(xs, inputs, outs, outputs); });
  AddressList addresses(xs.size() + outs.size());
  for (const Tensor& x : xs) addresses.push_back(x.address());
  for (const Tensor& out : outs) addresses.push_back(out.address());
  run(addresses, options, are_fresh);
}

void Plan::State::run(const AddressList& addresses, const RunOptions& options,
                      bool are_fresh) const {
  const std::span<const Address> xs = addresses.all().first(inputs.size());
  const std::span<const Address> outs = addresses.all().subspan(inputs.size());
  const auto work = [&] {
    check_apart(xs, inputs, outs, outputs);
    if (program) program->run(xs, outs, options);
    if (indexing) run_indexing(*indexing, {inputs[0], xs[0]}, outs[0], options, are_fresh);
  };
  in_call([&] { return describe_call(*this); }, work);
}

Plan finish_plan(std::shared_ptr<Plan::State> state, std::string_view forced_kernel) {
  // A wrong name is refused even when there is nothing to move.
  check_forced(state->device(), forced_kernel);
  if (const auto& indexing = state->indexing) {
    const IndexPlan& plan = indexing->plan;
    indexing->check = {plan.entry_count, plan.src, {0, plan.dst.index_bytes}, plan.shape, {}};
    indexing->find_bad_entry = choose_kernel(indexing->check, state->device(), {}).function;
    indexing->choice = choose_kernel(plan, state->device(), forced_kernel);
  }
  return Plan(std::move(state));
}

std::vector<TensorSpec> fresh_outputs(const Chain& chain, std::span<const TensorSpec> inputs) {
  const Device& device = device_of(chain, chain.results(), inputs);
  std::vector<TensorSpec> fresh;
  fresh.reserve(chain.results().size());
  for (const int id : chain.results()) {
    fresh.emplace_back(chain.nodes()[id].dtype, chain.nodes()[id].shape, device);
  }
  return fresh;
}

Plan plan_chain(std::string_view op, Chain chain, std::vector<TensorSpec> inputs,
                const PlanOptions& options, PastLimit past_limit) {
  std::vector<TensorSpec> fresh = fresh_outputs(chain, inputs);
  check_forced(fresh[0].device(), options.kernel);
  auto state = std::make_shared<Plan::State>(op, std::move(inputs), std::move(fresh), options);
  state->program.emplace(chain, chain.results(), state->inputs, state->outputs, options.kernel,
                         past_limit);
  state->chain = std::move(chain);
  return Plan(std::move(state));
}

const TensorSpec& Plan::input() const { return inputs()[0]; }
const TensorSpec& Plan::output() const { return outputs()[0]; }
const std::vector<TensorSpec>& Plan::inputs() const { return State::of(*this).inputs; }
const std::vector<TensorSpec>& Plan::outputs() const { return State::of(*this).outputs; }
const Dims& Plan::dense_shape() const { return State::of(*this).dense_shape; }

void Plan::run(Tensors xs, Tensors outs, const RunOptions& options) const {
  State::of(*this).run(xs.items, outs.items, options);
}

std::vector<std::string_view> Plan::kernels() const {
  const State& state = State::of(*this);
  if (state.indexing) return {state.indexing->choice.kernel->name};
  return state.program ? state.program->kernels() : std::vector<std::string_view>();
}

std::string Plan::explain() const {
  const State& state = State::of(*this);
  const Device& device = state.device();
  std::string lines = text("{}: {} -> {} on {}", state.op, describe_specs(state.inputs),
                           describe_specs(state.outputs), device.name());
  lines += device.description().empty() ? "\n" : text(" ({})\n", device.description());
  if (state.program) lines += state.program->explain(state.inputs.size());
  if (const auto& indexing = state.indexing) {
    lines += to_string(indexing->plan) +
             describe_choice(*indexing->choice.kernel, !state.forced.empty());
  }
  if (kernels().empty()) lines += "nothing to move\n";
  return lines;
}

}  // namespace restride
