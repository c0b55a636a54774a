// An inference engine's moves from C, on one thread, against the loops that they replace: by a
// stored plan, and by plain calls, with a buffer between two ops.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <numeric>
#include <regex>
#include <stdexcept>

#include "engine_jobs.hpp"

namespace engine {
namespace {

using Work = std::function<void()>;
using Plan = std::unique_ptr<restride_plan, decltype(&restride_plan_destroy)>;

struct Settings {
  std::string filter;
  unsigned seed = 1;
  int turns = 21;
  bool explains = false;
};

// How many times as fast as the loop.
struct Result {
  int64_t bytes;
  double stored;
  double plain;
};

void check(restride_status status) {
  if (status != RESTRIDE_OK) throw std::runtime_error(restride_last_error());
}

Plan plan_by(const std::function<restride_status(restride_plan**)>& make) {
  restride_plan* plan = nullptr;
  check(make(&plan));
  return {plan, restride_plan_destroy};
}

int64_t bytes_of(const DLTensor& x) {
  return std::accumulate(x.shape, x.shape + x.ndim, int64_t{x.dtype.bits / 8}, std::multiplies());
}

// A job's tensors, and its steps joined into one plan.
class Prepared {
 public:
  Prepared(std::vector<Shape> inputs, std::vector<Step> steps, DLDataType dtype)
      : shapes_(std::move(inputs)), steps_(std::move(steps)), results_(steps_.size()) {
    for (Shape& shape : shapes_) {
      allocate(inputs_.emplace_back(DLTensor{
          nullptr, {kDLCPU, 0}, static_cast<int>(shape.size()), dtype, shape.data(), nullptr, 0}));
    }
    const DLTensor* xs = inputs_.data();
    for (size_t i = 0; i < steps_.size(); xs = &results_[i++].tensor) {
      join(plan_by([&](auto plan) { return steps_[i].plan(xs, plan); }));
      check(restride_plan_output(plan_.get(), &results_[i]));
      allocate(results_[i].tensor);
    }
  }

  const std::vector<DLTensor>& inputs() const { return inputs_; }
  const DLTensor& out() const { return results_.back().tensor; }

  const char* explain() const {
    const char* text = nullptr;
    check(restride_plan_explain(plan_.get(), &text));
    return text;
  }

  void run_plan() const {
    const int count = static_cast<int>(inputs_.size());
    check(count == 1 ? restride_plan_run(plan_.get(), inputs_.data(), &out(), nullptr)
                     : restride_plan_run_list(plan_.get(), inputs_.data(), count, &out(), nullptr));
  }

  void call_ops() {
    const DLTensor* xs = inputs_.data();
    for (size_t i = 0; i < steps_.size(); xs = &results_[i++].tensor) {
      check(steps_[i].call(xs, &results_[i]));
    }
  }

 private:
  struct alignas(64) Line {
    std::array<uint8_t, 64> bytes;
  };

  // No byte is 0, so that none passes for padding.
  void allocate(DLTensor& x) {
    std::vector<Line>& lines = memory_.emplace_back(bytes_of(x) / sizeof(Line) + 1);
    for (Line& line : lines) std::ranges::generate(line.bytes, [&] { return 1 + random_() % 100; });
    x.data = lines.data();
  }

  void join(Plan last) {
    restride_plan* first = plan_.get();
    plan_ = first == nullptr ? std::move(last) : plan_by([&](auto plan) {
      return restride_plan_join(&first, 1, last.get(), nullptr, nullptr, plan);
    });
  }

  std::vector<Shape> shapes_;
  std::vector<Step> steps_;
  std::vector<DLTensor> inputs_;
  std::vector<restride_view> results_;
  std::deque<std::vector<Line>> memory_;
  std::minstd_rand random_;
  Plan plan_{nullptr, restride_plan_destroy};
};

void check_that_all_agree(const std::array<Work, 3>& ways, const DLTensor& out) {
  std::string first;
  for (const Work& way : ways) {
    std::memset(out.data, first.empty() ? 0xFE : 0xFF, bytes_of(out));
    way();
    const std::string_view result(static_cast<const char*>(out.data), bytes_of(out));
    if (first.empty()) first = result;
    if (result != first) throw std::runtime_error("restride and the loop disagree");
  }
}

// The median nanoseconds of a call of each. A turn moves about 2 MB, after a call that warms up.
std::array<double, 3> race(const std::array<Work, 3>& ways, int64_t bytes, int turns) {
  const int64_t calls = 2 + 2'000'000 / bytes;
  std::array<std::vector<double>, 3> samples;
  for (size_t turn = 0; turn < turns * ways.size(); ++turn) {
    const Work& way = ways[turn % ways.size()];
    way();
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < calls; ++i) way();
    const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
    samples[turn % ways.size()].push_back(spent.count() / static_cast<double>(calls));
  }
  for (std::vector<double>& times : samples) std::ranges::sort(times);
  return {samples[0][turns / 2], samples[1][turns / 2], samples[2][turns / 2]};
}

template <class T>
Result measure(const std::string& name, const Job<T>& job, const Settings& settings) {
  Prepared prepared(job.inputs, job.steps,
                    {std::is_integral_v<T> ? kDLInt : kDLFloat, 8 * sizeof(T), 1});
  std::vector<const T*> xs;
  for (const DLTensor& x : prepared.inputs()) xs.push_back(static_cast<const T*>(x.data));
  T* y = static_cast<T*>(prepared.out().data);
  const std::array<Work, 3> ways{[&] { job.loop(xs.data(), y); }, [&] { prepared.run_plan(); },
                                 [&] { prepared.call_ops(); }};
  const int64_t bytes = bytes_of(prepared.out());
  fmt::print("| {} | {} | {} ", name, fmt::join(job.inputs, " "), bytes);
  check_that_all_agree(ways, prepared.out());
  const auto [loop, stored, plain] = race(ways, bytes, settings.turns);
  fmt::print("| {:.0f} | {:.0f} | {:.0f} | {:.2f} | {:.2f} |\n", loop, stored, plain, loop / stored,
             loop / plain);
  if (settings.explains) fmt::print("{}\n", prepared.explain());
  return {bytes, loop / stored, loop / plain};
}

using Results = std::vector<std::pair<std::string, std::vector<Result>>>;

// Sizes are drawn for every case, so that the filter changes none.
template <class T>
void measure_jobs(std::string_view dtype, const Settings& settings, Results& results) {
  std::mt19937 random(settings.seed + sizeof(T) * 1000);
  const std::regex filter(settings.filter);
  for (const auto& [job_name, make] : kJobs<T>) {
    auto& [row, cases] = results.emplace_back(fmt::format("{} {}", job_name, dtype), 0);
    for (const int64_t kilobytes : {3, 12, 50, 200, 1000}) {
      const Job<T> job = make({random, kilobytes * 1000 / int64_t{sizeof(T)}});
      const std::string name = fmt::format("{} {}K", row, kilobytes);
      if (std::regex_search(name, filter)) cases.push_back(measure(name, job, settings));
    }
  }
}

void print_means(std::string_view name, const std::vector<Result>& cases) {
  if (cases.empty()) return;
  const auto mean = [&](double Result::*ratio) {
    double sum = 0;
    for (const Result& result : cases) sum += std::log(result.*ratio);
    return std::exp(sum / static_cast<double>(cases.size()));
  };
  const auto is_slow = [](const Result& result) {
    return result.bytes >= 10'000 && result.stored < 0.8;
  };
  fmt::print("| {} | {} | {:.2f} | {:.2f} | {} |\n", name, cases.size(), mean(&Result::stored),
             mean(&Result::plain), std::ranges::count_if(cases, is_slow));
}

void measure_all(const Settings& settings) {
  check(restride_set_num_threads(1));
  std::puts(
      "| case | input | result, bytes | loop, ns | stored plan, ns | plain calls, ns "
      "| stored plan, times as fast | plain calls, times as fast |\n"
      "| --- | --- | --: | --: | --: | --: | --: | --: |");
  Results results;
  measure_jobs<float>("float32", settings, results);
  measure_jobs<int8_t>("int8", settings, results);
  std::puts(
      "\n| geometric mean | cases | stored plan | plain calls | stored plans under 0.8, from 10 KB "
      "|\n"
      "| --- | --: | --: | --: | --: |");
  std::vector<Result> all;
  for (const auto& [name, cases] : results) {
    print_means(name, cases);
    all.insert(all.end(), cases.begin(), cases.end());
  }
  if (all.empty()) throw std::runtime_error("no case matches the filter");
  print_means("all", all);
}

}  // namespace
}  // namespace engine

int main(int argc, char** argv) try {
  engine::Settings settings;
  CLI::App app("Times an engine's moves beside plain loops.");
  app.add_option("filter", settings.filter, "A regular expression, such as 'pad.* int8 12K'");
  app.add_option("--seed", settings.seed, "Draws other shapes");
  app.add_option("--turns", settings.turns, "Samples of each way")->check(CLI::PositiveNumber);
  app.add_flag("--explain", settings.explains, "Prints each stored plan");
  CLI11_PARSE(app, argc, argv);
  engine::measure_all(settings);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
