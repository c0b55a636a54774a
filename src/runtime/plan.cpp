#include "restride/plan.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "plan/simplify.hpp"
#include "runtime/output_checks.hpp"
#include "runtime/plan_state.hpp"
#include "runtime/tensor.hpp"

namespace restride {
namespace {

// `address_of(source)` is where an input or a temporary lies.
template <class AddressOf>
void run_pass(const PreparedPass& prepared, const AddressOf& address_of, Address destination,
              const RunOptions& options) {
  const Choice<CopyFunction>* choice = prepared.choices.data();
  for (const auto& [plan, source] : prepared.pass.copies) {
    const Address from = source >= 0 ? moved_on(address_of(source), plan.src_offset)
                                     : Address{const_cast<std::byte*>(plan.fill.data()), 0};
    choice++->function({from, moved_on(destination, plan.dst_offset), options.executor,
                        options.stream, options.check_indices});
  }
}

void run_passes(const Plan::State& state, std::span<const Tensor> xs, const Tensor& out,
                const RunOptions& options) {
  const size_t last = state.passes.size() - 1;
  std::vector<std::shared_ptr<void>> temporaries(last);
  const auto address_of = [&](size_t source) {
    return source < xs.size() ? xs[source].address()
                              : Address{temporaries[source - xs.size()].get(), 0};
  };
  for (size_t i = 0; i < last; ++i) {
    temporaries[i] = state.device().allocate(state.passes[i].pass.temporary_bytes, options.stream);
    run_pass(state.passes[i], address_of, {temporaries[i].get(), 0}, options);
    for (size_t earlier = 0; earlier <= i; ++earlier) {
      if (state.passes[earlier].last_reader <= i) temporaries[earlier].reset();
    }
  }
  run_pass(state.passes[last], address_of, out.address(), options);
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

void run_indexing(const PreparedIndexing& indexing, const Tensor& x, const Tensor& out,
                  const RunOptions& options) {
  const int64_t bad_entry = indexing.choice.function(
      {x.address(), out.address(), options.executor, options.stream, options.check_indices});
  if (bad_entry >= 0) fail_on_entry(x, bad_entry, indexing.plan.shape, options.stream);
}

std::string describe_call(const Plan::State& state) {
  if (state.indexing) {
    return text("{} of {} to {}", state.op, state.indexing->plan.shape, state.dense_shape);
  }
  return text("{} of {}", state.op, describe_inputs(state.inputs[0].shape(), state.inputs.size()));
}

std::string describe_choice(const Kernel& kernel, bool forced) {
  return text("\n  kernel {}, {} accepts {}\n", kernel.name,
              forced ? "forced; it" : "the first in the table to take the plan; it",
              kernel.accepts);
}

std::string describe_pass(const Plan::State& state, size_t number) {
  constexpr size_t kMostShown = 32;
  const auto& [pass, choices, last_reader] = state.passes[number];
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
  for (size_t i = 0; i < std::min(count, kMostShown); ++i) {
    const auto& [plan, source] = pass.copies[i];
    const auto temporary = source - std::ssize(state.inputs);
    if (temporary >= 0) {
      lines += text("the result of pass {}: ", temporary + 1);
    } else if (source >= 0 && state.inputs.size() > 1) {
      lines += text("input {}: ", source);
    }
    lines += to_string(plan) + describe_choice(*choices[i].kernel, state.forced);
  }
  if (count > kMostShown) lines += text("and {} more boxes\n", count - kMostShown);
  return lines;
}

void prepare_pass(Plan::State& state, size_t number, std::string_view forced_kernel) {
  PreparedPass& prepared = state.passes[number];
  prepared.choices.reserve(prepared.pass.copies.size());
  for (const auto& [plan, source] : prepared.pass.copies) {
    prepared.choices.push_back(choose_kernel(plan, state.device(), forced_kernel));
    const auto temporary = source - std::ssize(state.inputs);
    if (temporary >= 0) state.passes[temporary].last_reader = number;
  }
}

}  // namespace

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
  // What a kernel keeps is hidden in its function: mostly tables with an entry for each element of
  // a tile, which is no larger than the copy or than a first-level cache.
  constexpr int64_t kBoxBytes = 1024;
  constexpr int64_t kEntryBytes = 8;
  constexpr int64_t kMostEntries = 4096;
  int64_t bytes = int64_t{sizeof(State)} + std::ssize(inputs) * int64_t{sizeof(TensorSpec)};
  bytes += chain ? chain->footprint() : kBoxBytes;
  for (const PreparedPass& prepared : passes) {
    for (const auto& [plan, source] : prepared.pass.copies) {
      bytes += kBoxBytes + kEntryBytes * std::min(element_count(plan), kMostEntries);
      bytes += std::ssize(plan.fill);
      if (plan.conversion) bytes += 2 * int64_t{sizeof(float)} * std::ssize(plan.conversion->scale);
    }
  }
  return bytes;
}

void Plan::State::run(std::span<const Tensor> xs, const Tensor& out,
                      const RunOptions& options) const {
  const auto work = [&] {
    check_run(xs, inputs, out, output);
    if (!passes.empty()) run_passes(*this, xs, out, options);
    if (indexing) run_indexing(*indexing, xs[0], out, options);
  };
  in_call([&] { return describe_call(*this); }, work);
}

Plan finish_plan(std::shared_ptr<Plan::State> state, std::string_view forced_kernel) {
  // A wrong name is refused even when there is nothing to move.
  if (state->forced) named_kernel(state->device(), forced_kernel);
  for (size_t i = 0; i < state->passes.size(); ++i) prepare_pass(*state, i, forced_kernel);
  if (state->indexing) {
    state->indexing->choice = choose_kernel(state->indexing->plan, state->device(), forced_kernel);
  }
  return Plan(std::move(state));
}

Plan plan_chain(std::string_view op, Chain chain, std::vector<TensorSpec> inputs,
                const PlanOptions& options, PastLimit past_limit) {
  const Node& result = chain.nodes()[chain.result()];
  const TensorSpec fresh(result.dtype, result.shape, inputs[0].device());
  auto state = std::make_shared<Plan::State>(op, std::move(inputs), fresh, options);
  for (Pass& pass : plan_passes(chain, state->inputs, state->output, past_limit)) {
    state->passes.push_back({std::move(pass)});
  }
  state->chain = std::move(chain);
  return finish_plan(std::move(state), options.kernel);
}

const TensorSpec& Plan::input() const { return state_->inputs[0]; }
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
    for (const Choice<CopyFunction>& choice : prepared.choices)
      names.push_back(choice.kernel->name);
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
