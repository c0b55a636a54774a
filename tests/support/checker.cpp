#include "support/checker.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "support/scalar_convert.hpp"

namespace restride::test {

// Any kind of case, reduced to whole buffers.
struct Checker::Trial {
  struct Output {
    DType dtype;
    Placement placement;
    Bytes before = {};
    Bytes expected = {};
  };

  const Call& call;
  std::vector<PlacedInput> inputs;
  std::vector<Output> outputs;
  bool output_is_fresh;
  std::optional<Convert> convert = {};
  std::optional<Dims> sparse_shape = {};
  bool converts = convert.has_value();  // A chain's conversions are in its call.
  std::vector<Bytes> sources = {};

  void fill_with_noise();
  std::string describe() const;
  std::string compare(const Output& output, Bytes actual) const;
};

namespace {

// Whether random bits of this type are nearly always huge, tiny or true.
bool is_mostly_extreme(DType dtype) {
  return dtype == bool8 || dtype == float16 || dtype == bfloat16 || dtype.size >= 4;
}

// Quarters in a narrow range round, and tie. As bytes, a third of them are 0.
void mix_in_ordinary_numbers(Random& random, const PlacedInput& input, Bytes& buffer) {
  for_each_index(input.placement.shape, [&](const Dims& at) {
    if (random.one_in(4)) return;
    const float value = static_cast<float>(random.between(-600, 1100)) / 4;
    oracle::narrow(value, input.dtype == bool8 ? uint8 : input.dtype,
                   &buffer[input.placement.offset_of(at)]);
  });
}

// A kernel declines by returning nothing, which the library words so. Any other error is a fault.
bool was_declined(std::string_view kernel, std::string_view error) {
  const size_t start = error.find("kernel " + std::string(kernel) + " accepts ");
  return error.find(", and not this plan: ", start) != std::string_view::npos;
}

bool same_bytes(const Bytes& a, const Bytes& b) {
  return a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace

void Checker::Trial::fill_with_noise() {
  Random random(inputs[0].placement.buffer_size);
  for (const PlacedInput& input : inputs) {
    Bytes& source = sources.emplace_back(random_bytes(random, input.placement.buffer_size));
    if (converts && is_mostly_extreme(input.dtype)) mix_in_ordinary_numbers(random, input, source);
    if (input.elements) oracle::scatter(*input.elements, input.placement, source);
  }
  for (Output& out : outputs)
    out.expected = out.before = random_bytes(random, out.placement.buffer_size);
}

std::string Checker::Trial::describe() const {
  std::string text = test::describe(call);
  for (const PlacedInput& x : inputs) {
    text += "\n  from " + to_string(x.dtype) + " " + test::describe(x.placement);
  }
  for (const Output& out : outputs) {
    text += "\n  to " + to_string(out.dtype) + " " + test::describe(out.placement);
  }
  return convert ? text + "\n  " + test::describe(*convert) : text;
}

std::string Checker::Trial::compare(const Output& out, Bytes actual) const {
  const Placement& output = out.placement;
  const Bytes& expected = out.expected;
  if (converts && !same_bytes(actual, expected)) {
    // A conversion may give any NaN for a NaN.
    for_each_index(output.shape, [&](const Dims& index) {
      const int64_t at = output.offset_of(index);
      if (std::memcmp(&actual[at], &expected[at], out.dtype.size) != 0 &&
          std::isnan(oracle::widen(&actual[at], out.dtype)) &&
          std::isnan(oracle::widen(&expected[at], out.dtype))) {
        std::memcpy(&actual[at], &expected[at], out.dtype.size);
      }
    });
  }
  if (same_bytes(actual, expected)) return {};
  const auto [is, should_be] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  const int64_t at = is - actual.begin();
  std::string place = "a gap";
  for_each_index(output.shape, [&](const Dims& index) {
    const int64_t within = at - output.offset_of(index);
    if (within >= 0 && within < out.dtype.size) place = "element " + to_string(index);
  });
  return "byte " + std::to_string(at) + ", in " + place + ", is " +
         std::to_string(static_cast<int>(*is)) + " and should be " +
         std::to_string(static_cast<int>(*should_be));
}

std::string Checker::check(const Case& c) {
  const DType dtype = c.output_dtype();
  const Placement output = c.output.value_or(contiguous(c.definition.shape, dtype.size));
  Trial trial{c.call, {{c.dtype, c.input}}, {{dtype, output}}, !c.output, c.convert};
  trial.fill_with_noise();
  if (!c.contents.empty()) trial.sources[0] = c.contents;
  oracle::apply(c.definition, c.padding, c.convert, c.dtype, c.input, trial.sources[0], output,
                trial.outputs[0].expected);
  return check(trial);
}

std::string Checker::check(const SparseCase& c) {
  const Dims shape{c.input.shape[0], c.new_shape.size()};
  const Placement output = c.output.value_or(contiguous(shape, c.new_dtype.size));
  Trial trial{c.call, {{c.dtype, c.input}}, {{c.new_dtype, output}}, !c.output, {}, c.new_shape};
  trial.fill_with_noise();
  store_entries(c.entries, c.dtype, c.input, trial.sources[0]);
  store_entries(c.new_entries, c.new_dtype, output, trial.outputs[0].expected);
  return check(trial);
}

std::string Checker::check(const ChainCase& c) {
  const Call call = c.as_call();
  Trial trial{call, c.inputs, {}, !c.output, {}, {}, c.converts()};
  const auto add_output = [&](Operand value, const std::optional<Placement>& given) {
    const DType dtype = c.dtype_of(value);
    trial.outputs.push_back({dtype, given.value_or(contiguous(c.shape_of(value), dtype.size))});
  };
  add_output(c.result(), c.output);
  for (const OtherResult& other : c.others) add_output(other.value, other.output);
  trial.fill_with_noise();
  std::vector<oracle::Array> xs;
  for (const PlacedInput& x : c.inputs) {
    xs.push_back(oracle::gather(x.dtype, x.placement, trial.sources[xs.size()]));
  }
  const std::vector<oracle::Array> answers = c.answers(xs);
  for (size_t i = 0; i < answers.size(); ++i) {
    oracle::scatter(answers[i], trial.outputs[i].placement, trial.outputs[i].expected);
  }
  return check(trial, true);
}

std::string Checker::check(const Trial& trial, bool both_ways) {
  std::string failure;
  const auto attempt = [&](std::string_view kernel, const auto& work) {
    try {
      if (failure.empty()) failure = work();
    } catch (const Error& error) {
      if (was_declined(kernel, error.what())) {
        ++refusals_;
      } else {
        failure = std::string("it threw: ") + error.what();
      }
    }
  };
  const auto force = [&](std::string_view kernel) {
    attempt(kernel, [&] { return plan_and_run(trial, kernel, true); });
  };
  if (!forced_.empty()) {
    force(forced_);
  } else {
    const bool through_plan = both_ways || (++trial_count_ % 2 == 0 && !trial.output_is_fresh);
    attempt({}, [&] { return plan_and_run(trial, {}, through_plan); });
    if (both_ways) attempt({}, [&] { return run(trial, nullptr); });
    if (kernels_ == Kernels::All) {
      for (const Kernel& kernel : list_kernels(device_)) force(kernel.name);
    }
  }
  return failure.empty() ? failure : trial.describe() + "\n  " + failure;
}

std::string Checker::plan_and_run(const Trial& trial, std::string_view kernel, bool through_plan) {
  PlanOptions plan_options{.convert = trial.convert, .kernel = kernel};
  for (const Trial::Output& out : trial.outputs) {
    if (trial.output_is_fresh) break;
    plan_options.outs.emplace_back(out.dtype, out.placement.shape, out.placement.strides, device_);
  }
  if (plan_options.outs.size() == 1) plan_options.out = std::exchange(plan_options.outs, {})[0];
  std::vector<TensorSpec> specs;
  specs.reserve(trial.inputs.size());
  for (const PlacedInput& x : trial.inputs) {
    specs.emplace_back(x.dtype, x.placement.shape, x.placement.strides,
                       x.stays_on_host ? host() : device_);
  }
  const Plan plan = trial.call.plan(specs, plan_options);
  const bool names_kernel = !kernel.empty() && kernel.find('=') == std::string_view::npos;
  for (const std::string_view name : plan.kernels()) {
    if (kernel.empty()) chosen_.insert(name);
    if (names_kernel && name != kernel && name != "chosen at each run") {
      return "the forced kernel was not used";
    }
  }
  if (plan.dense_shape() != trial.sparse_shape.value_or(trial.outputs[0].placement.shape)) {
    return "the planned shape is " + to_string(plan.dense_shape());
  }
  const std::string failure = run(trial, through_plan ? &plan : nullptr);
  return failure.empty() ? failure : failure + "\n" + plan.explain();
}

std::string Checker::run(const Trial& trial, const Plan* plan) const {
  void* stream = options_.stream;
  std::vector<Tensor> xs;
  for (const PlacedInput& x : trial.inputs) {
    xs.push_back(upload(trial.sources[xs.size()], x.placement, x.dtype,
                        x.stays_on_host ? host() : device_, stream));
  }
  std::vector<Tensor> outs;
  for (const Trial::Output& out : trial.outputs) {
    outs.push_back(upload(out.before, out.placement, out.dtype, device_, stream));
  }
  if (plan != nullptr) {
    plan->run(xs, outs, options_);
  } else {
    const auto out = trial.output_is_fresh ? std::nullopt : std::optional(outs[0]);
    outs = {trial.call.op(
        xs, {out, trial.convert, true, options_.executor, stream, options_.check_indices})};
  }
  for (size_t i = 0; i < xs.size(); ++i) {
    const Bytes after = download(xs[i], trial.inputs[i].placement, stream);
    if (!same_bytes(after, trial.sources[i])) return "input " + std::to_string(i) + " changed";
  }
  for (size_t i = 0; i < outs.size(); ++i) {
    const Trial::Output& wanted = trial.outputs[i];
    if (outs[i].dtype() != wanted.dtype || outs[i].shape() != wanted.placement.shape) {
      return "the result is " + to_string(outs[i].dtype()) + " " + to_string(outs[i].shape());
    }
    const std::string failure = trial.compare(wanted, download(outs[i], wanted.placement, stream));
    if (!failure.empty())
      return i == 0 ? failure : "of result " + std::to_string(i) + ", " + failure;
  }
  return {};
}

std::string Checker::never_chosen() const {
  std::string names;
  for (const Kernel& kernel : list_kernels(device_)) {
    if (!chosen_.contains(kernel.name)) names.append(names.empty() ? "" : " ").append(kernel.name);
  }
  return names;
}

}  // namespace restride::test
