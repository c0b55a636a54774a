#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "bench/cases.hpp"
#include "bench/floor.hpp"
#include "bench/timing.hpp"
#include "bench/verify.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "files.hpp"
#include "restride/device.hpp"
#include "runtime/plan_state.hpp"
#include "spelling.hpp"

namespace restride::cli {
namespace {

constexpr double kSecondsPerCase = 0.1;

std::vector<CaseGroup> load_workloads(const Request& request) {
  if (!request.workloads) return read_workloads(built_in_workloads());
  io::InputFile input(*request.workloads);
  const std::string_view json = input.map();
  return in_file(input, [&] { return read_workloads(json); });
}

void check_names(const std::vector<std::string>& names, const std::vector<CaseGroup>& groups) {
  std::vector<std::string_view> known;
  std::string group_names;
  for (const CaseGroup& group : groups) {
    group_names += (group_names.empty() ? "" : ", ") + escape(group.name);
    known.emplace_back(group.name);
    for (const Case& row : group.cases) known.emplace_back(row.name);
  }
  for (const std::string& name : names) {
    if (std::find(known.begin(), known.end(), name) == known.end()) {
      throw UsageError(
          text("no group or case is named {}; the groups are {}", quote(name), group_names));
    }
  }
}

std::vector<CaseGroup> choose_cases(const Request& request) {
  const Call& call = request.call;
  if (!call.shapes.empty()) return {{"case", {{command_name(call.operation.op()), call}}}};
  std::vector<std::string> names = request.case_names;
  if (names.empty() && !request.workloads) names = {"depth", "models"};
  const auto is_named = [&](const std::string& name) {
    return names.empty() || std::find(names.begin(), names.end(), name) != names.end();
  };
  const std::vector<CaseGroup> groups = load_workloads(request);
  check_names(names, groups);
  std::vector<CaseGroup> chosen;
  for (const CaseGroup& group : groups) {
    CaseGroup part = {group.name, {}};
    for (size_t i = 0; i < group.cases.size(); ++i) {
      const bool is_sampled = is_named(group.name) && i % request.every == 0;
      if (is_sampled || (!names.empty() && is_named(group.cases[i].name)))
        part.cases.push_back(group.cases[i]);
    }
    if (!part.cases.empty()) chosen.push_back(part);
  }
  if (chosen.empty()) fail("there is no case to run");
  return chosen;
}

void check_kernel_words(const Device& device, const std::string& words) {
  try {
    check_forced(device, words);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

// Nothing if the op is sound but the forced kernel does not take it.
std::optional<Plan> plan_case(const Case& row, const Device& device, const std::string& kernel) {
  const Plan free_choice = row.call.plan(device);
  if (free_choice.output().byte_count() == 0) fail("an empty tensor has no speed");
  if (kernel.empty()) return free_choice;
  try {
    return row.call.plan(device, kernel);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Reused memory might hold the right answer already, and untouched memory is all one page.
Tensor zeros(DType dtype, const Dims& shape, const Device& device) {
  const Tensor x = Tensor::empty(dtype, shape);
  std::memset(x.data(), 0, x.spec().byte_count());
  return x.to(device);
}

// The mean of the bytes read and written. An op that drops elements need not read them.
int64_t bytes_moved(const Call& call, const Plan& plan) {
  const int64_t written = plan.output().byte_count();
  int64_t read = 0;
  for (const TensorSpec& x : plan.inputs()) read += x.byte_count();
  if (!call.operation.is_sparse()) read = std::min(read, written);
  return (read + written + 1) / 2;
}

// Between the op's own buffers, where they have the size.
double floor_of(int64_t bytes, const Tensor& x, const Tensor& out) {
  if (x.spec().byte_count() == bytes && out.spec().byte_count() == bytes &&
      x.dtype() == out.dtype()) {
    return floor_seconds(x, out);
  }
  return floor_seconds(zeros(uint8, {bytes}, x.device()), zeros(uint8, {bytes}, x.device()));
}

std::string kernel_name(const Plan& plan) {
  const std::vector<std::string_view> all = plan.kernels();
  const size_t count = std::set(all.begin(), all.end()).size();
  return count == 1 ? std::string(all[0]) : text("{} kernels", count);
}

void measure(Case& row, const Plan& plan, bool searches) {
  const Device& device = plan.output().device();
  const std::vector<Tensor> on_host = make_inputs(row.call);
  std::vector<Tensor> inputs = on_host;
  for (Tensor& x : inputs) x = x.to(device);
  const int64_t bytes = bytes_moved(row.call, plan);
  const auto checked_output = [&](const Plan& checked) {
    Tensor out = zeros(plan.output().dtype(), plan.output().shape(), device);
    checked.run(inputs, out);
    verify_result(row.call, on_host, out.to(host()));
    return out;
  };
  const Tensor out = checked_output(plan);
  const double floor = floor_of(bytes, inputs[0], out);
  const auto time = [&](const Plan& timed) -> Measurement {
    const auto run = [&] { timed.run(inputs, out); };
    return {kernel_name(timed), bytes, median_seconds(kSecondsPerCase, run, wait_for(out)), floor};
  };
  row.measured = time(plan);
  if (!searches) return;
  const Plan best = plan.tune(inputs, out);
  row.best_words = Plan::State::of(best).forced;
  if (row.best_words == Plan::State::of(plan).forced) return;
  checked_output(best);
  row.best = time(best);
}

void run_group(CaseGroup& group, const Device& device, const Request& request) {
  if (!request.json) print(table_head(group));
  for (Case& row : group.cases) {
    in_call([&] { return quote(row.name); },
            [&] {
              if (const auto plan = plan_case(row, device, request.kernel))
                measure(row, *plan, request.search);
            });
    if (!request.json) print(table_row(group, row));
  }
  if (!request.json) print(table_foot(group));
}

}  // namespace

std::optional<double> CaseGroup::share() const {
  double log_sum = 0;
  int count = 0;
  for (const Case& row : cases) {
    if (!row.measured) continue;
    log_sum += std::log(row.measured->share());
    ++count;
  }
  return count == 0 ? std::nullopt : std::optional(std::exp(log_sum / count));
}

void bench(const Request& request) {
  const Device& device = find_device(request.device);
  check_kernel_words(device, request.kernel);
  std::vector<CaseGroup> groups = choose_cases(request);
  if (!request.json) print(table_title(device));
  for (CaseGroup& group : groups) run_group(group, device, request);
  if (request.json) print(json_report(device, groups));
  if (std::none_of(groups.begin(), groups.end(), [](const auto& group) { return group.share(); })) {
    fail("the kernel {} takes none of these cases", quote(request.kernel));
  }
}

}  // namespace restride::cli
