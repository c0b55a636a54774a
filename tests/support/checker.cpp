#include "support/checker.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/scalar_convert.hpp"

namespace restride::test {

// A dense or sparse case, reduced to whole buffers.
struct Checker::Trial {
  const Call& call;
  DType dtype;
  Placement input;
  DType output_dtype;
  Placement output;
  bool output_is_fresh;
  std::optional<Convert> convert = {};
  std::optional<Dims> sparse_shape = {};
  Bytes source = {};
  Bytes before = {};  // The output's buffer.
  Bytes expected = {};

  void fill_with_noise() {
    Random random(input.buffer_size);
    source = random_bytes(random, input.buffer_size);
    expected = before = random_bytes(random, output.buffer_size);
  }
  std::string describe() const;
  std::string compare(Bytes actual) const;
};

namespace {

void store_integer(int64_t value, DType dtype, std::byte* element) {
  const auto narrow = static_cast<int32_t>(value);
  std::memcpy(element, dtype.size == 4 ? static_cast<const void*>(&narrow) : &value, dtype.size);
}

void store_padding(int64_t value, DType dtype, std::byte* element) {
  if (value == 0) {
    std::memset(element, 0, dtype.size);
  } else if (dtype == int32 || dtype == int64) {
    store_integer(value, dtype, element);
  } else {
    oracle::narrow(static_cast<float>(value), dtype, element);
  }
}

void store_entries(const std::vector<Dims>& entries, DType dtype, const Placement& placement,
                   Bytes& buffer) {
  for_each_index(placement.shape, [&](const Dims& at) {
    store_integer(entries[at[0]][at[1]], dtype, &buffer[placement.offset_of(at)]);
  });
}

// Whether random bits of this type are nearly always huge, tiny or true.
bool is_mostly_extreme(DType dtype) {
  return dtype == bool8 || dtype == float16 || dtype == bfloat16 || dtype.size >= 4;
}

// Quarters in a narrow range round, and tie. As bytes, a third of them are 0.
void mix_in_ordinary_numbers(DType dtype, const Placement& placement, Bytes& buffer) {
  Random random(buffer.size());
  for_each_index(placement.shape, [&](const Dims& at) {
    if (random.one_in(4)) return;
    const float value = static_cast<float>(random.between(-600, 1100)) / 4;
    oracle::narrow(value, dtype == bool8 ? uint8 : dtype, &buffer[placement.offset_of(at)]);
  });
}

void apply_definition(const Case& c, const Bytes& source, const Placement& output, Bytes& result) {
  Dims in;
  for_each_index(output.shape, [&](const Dims& out) {
    std::byte* to = &result[output.offset_of(out)];
    if (!c.definition.source(out, in)) return store_padding(c.padding, c.output_dtype(), to);
    const std::byte* from = &source[c.input.offset_of(in)];
    if (c.convert) {
      const float value = oracle::scale_and_bias(oracle::widen(from, c.dtype), *c.convert, in);
      oracle::narrow(value, c.convert->dtype, to);
    } else {
      std::memcpy(to, from, c.dtype.size);
    }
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

std::string Checker::Trial::describe() const {
  std::string text = call.text + "\n  from " + to_string(dtype) + " " + test::describe(input) +
                     "\n  to " + to_string(output_dtype) + " " + test::describe(output);
  if (convert) {
    text += "\n  with " + std::to_string(convert->scale.size()) + " scales and " +
            std::to_string(convert->bias.size()) + " biases";
    if (convert->axis) text += " on axis " + std::to_string(*convert->axis);
  }
  return text;
}

std::string Checker::Trial::compare(Bytes actual) const {
  if (convert && !same_bytes(actual, expected)) {
    // A conversion may give any NaN for a NaN.
    for_each_index(output.shape, [&](const Dims& index) {
      const int64_t at = output.offset_of(index);
      if (std::memcmp(&actual[at], &expected[at], output_dtype.size) != 0 &&
          std::isnan(oracle::widen(&actual[at], output_dtype)) &&
          std::isnan(oracle::widen(&expected[at], output_dtype))) {
        std::memcpy(&actual[at], &expected[at], output_dtype.size);
      }
    });
  }
  if (same_bytes(actual, expected)) return {};
  const auto [is, should_be] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  const int64_t at = is - actual.begin();
  std::string place = "a gap";
  for_each_index(output.shape, [&](const Dims& index) {
    const int64_t within = at - output.offset_of(index);
    if (within >= 0 && within < output_dtype.size) place = "element " + to_string(index);
  });
  return "byte " + std::to_string(at) + ", in " + place + ", is " +
         std::to_string(static_cast<int>(*is)) + " and should be " +
         std::to_string(static_cast<int>(*should_be));
}

std::string Checker::check(const Case& c) {
  const DType dtype = c.output_dtype();
  const Placement output = c.output.value_or(contiguous(c.definition.shape, dtype.size));
  Trial trial{c.call, c.dtype, c.input, dtype, output, !c.output, c.convert};
  trial.fill_with_noise();
  if (!c.contents.empty()) {
    trial.source = c.contents;
  } else if (c.convert && is_mostly_extreme(c.dtype)) {
    mix_in_ordinary_numbers(c.dtype, c.input, trial.source);
  }
  apply_definition(c, trial.source, output, trial.expected);
  return check(trial);
}

std::string Checker::check(const SparseCase& c) {
  const Dims shape{c.input.shape[0], c.new_shape.size()};
  const Placement output = c.output.value_or(contiguous(shape, c.new_dtype.size));
  Trial trial{c.call, c.dtype, c.input, c.new_dtype, output, !c.output, {}, c.new_shape};
  trial.fill_with_noise();
  store_entries(c.entries, c.dtype, c.input, trial.source);
  store_entries(c.new_entries, c.new_dtype, output, trial.expected);
  return check(trial);
}

std::string Checker::check(const Trial& trial) {
  std::string failure;
  try {
    failure = plan_and_run(trial, {}, ++trial_count_ % 2 == 0 && !trial.output_is_fresh);
    if (kernels_ == Kernels::All) {
      for (const Kernel& kernel : list_kernels(device_)) {
        if (failure.empty()) failure = plan_and_run(trial, kernel.name, true);
      }
    }
  } catch (const Error& error) {
    failure = std::string("it threw: ") + error.what();
  }
  return failure.empty() ? failure : trial.describe() + "\n  " + failure;
}

std::string Checker::plan_and_run(const Trial& trial, std::string_view kernel, bool through_plan) {
  PlanOptions plan_options{.convert = trial.convert, .kernel = kernel};
  if (!trial.output_is_fresh) {
    plan_options.out.emplace(trial.output_dtype, trial.output.shape, trial.output.strides, device_);
  }
  std::optional<Plan> plan;
  try {
    plan = trial.call.plan({trial.dtype, trial.input.shape, trial.input.strides, device_},
                           plan_options);
  } catch (const Error& error) {
    if (was_declined(kernel, error.what())) return {};
    if (!needs_two_passes(error.what())) throw;
    return kernel.empty() ? run(trial, nullptr) : "";
  }
  for (const std::string_view name : plan->kernels()) {
    if (kernel.empty()) chosen_.insert(name);
    if (!kernel.empty() && name != kernel) return "the forced kernel was not used";
  }
  if (plan->dense_shape() != trial.sparse_shape.value_or(trial.output.shape)) {
    return "the planned shape is " + to_string(plan->dense_shape());
  }
  const std::string failure = run(trial, through_plan ? &*plan : nullptr);
  return failure.empty() ? failure : failure + "\n" + plan->explain();
}

std::string Checker::run(const Trial& trial, const Plan* plan) const {
  void* stream = options_.stream;
  const Tensor x = upload(trial.source, trial.input, trial.dtype, device_, stream);
  std::optional<Tensor> out;
  if (plan != nullptr || !trial.output_is_fresh) {
    out = upload(trial.before, trial.output, trial.output_dtype, device_, stream);
  }
  if (plan != nullptr) {
    plan->run(x, *out, options_);
  } else {
    out = trial.call.op(x, {out, trial.convert, true, options_.executor, stream});
  }
  if (out->dtype() != trial.output_dtype || out->shape() != trial.output.shape) {
    return "the result is " + to_string(out->dtype()) + " " + to_string(out->shape());
  }
  if (!same_bytes(download(x, trial.input, stream), trial.source)) return "the input changed";
  return trial.compare(download(*out, trial.output, stream));
}

std::string Checker::never_chosen() const {
  std::string names;
  for (const Kernel& kernel : list_kernels(device_)) {
    if (!chosen_.contains(kernel.name)) names.append(names.empty() ? "" : " ").append(kernel.name);
  }
  return names;
}

}  // namespace restride::test
