// Work that is large enough to be shared among threads: a move, a conversion, a pass of several
// boxes and a sparse op.
#pragma once

#include <algorithm>
#include <cstring>
#include <thread>
#include <vector>

#include "support/helpers.hpp"

namespace restride::test {

class Job {
 public:
  using MakePlan = Plan (*)(const TensorSpec&, const PlanOptions&);

  Job(const Tensor& x, MakePlan make_plan)
      : x_(x),
        make_plan_(make_plan),
        plan_(make_plan(x.spec(), {})),
        expected_(result_of(make_plan(x.spec(), {.kernel = "reference"}), {})) {}

  // These two return whether the result is right.
  bool run_shared_plan(const RunOptions& options = {}) const { return is_right(plan_, options); }
  bool plan_and_run(const RunOptions& options = {}) const {
    return is_right(make_plan_(x_.spec(), {}), options);
  }

 private:
  Tensor result_of(const Plan& plan, const RunOptions& options) const {
    Tensor out = Tensor::empty(plan.output().dtype(), plan.output().shape());
    // Fresh memory often holds the last result, which would hide a part that was not written.
    std::memset(out.data(), 0xff, out.spec().byte_count());
    plan.run(x_, out, options);
    return out;
  }

  bool is_right(const Plan& plan, const RunOptions& options) const {
    const Tensor out = result_of(plan, options);
    return std::memcmp(out.data(), expected_.data(), out.spec().byte_count()) == 0;
  }

  Tensor x_;
  MakePlan make_plan_;
  Plan plan_;
  Tensor expected_;
};

inline std::vector<Job> make_jobs() {
  const Tensor numbers = iota({50'000, 3});
  const Tensor pixels({uint8, {300, 400, 3}}, numbers.address(), numbers.owner());
  const auto transpose = [](const TensorSpec& x, const PlanOptions& options) {
    return plan::rearrange(x, "(a b) c -> (c b) a", {{"a", 250}}, options);
  };
  const auto normalise = [](const TensorSpec& x, const PlanOptions& options) {
    const Convert convert{float32, {0.5F, 2, 3}, {-1}, 2};
    return plan::rearrange(x, "h w c -> c h w", {}, {.convert = convert, .kernel = options.kernel});
  };
  const auto frame = [](const TensorSpec& x, const PlanOptions& options) {
    return plan::pad(x, {{2, 2}, {1, 3}, {0, 0}}, PadMode::Reflect, {}, options);
  };
  const auto merge = [](const TensorSpec& x, const PlanOptions& options) {
    return plan::sparse_reshape(x, {150'000, 150'000, 150'000}, {-1, 1000}, options);
  };
  return {{numbers, transpose}, {pixels, normalise}, {pixels, frame}, {numbers, merge}};
}

// Calls body(0) ... body(count - 1), each on a new thread, and waits for them.
template <class Body>
void on_threads(int count, const Body& body) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int number = 0; number < count; ++number) threads.emplace_back(body, number);
  for (std::thread& thread : threads) thread.join();
}

// A test with these jobs, and a pool of four threads.
class WithJobs : public testing::Test {
 protected:
  WithJobs() { set_num_threads(4); }
  ~WithJobs() override { set_num_threads(threads_before_); }

  bool run_all(const RunOptions& options = {}) const {
    const auto is_right = [&](const Job& job) { return job.run_shared_plan(options); };
    return std::all_of(jobs_.begin(), jobs_.end(), is_right);
  }

  const std::vector<Job> jobs_ = make_jobs();

 private:
  const int threads_before_ = num_threads();
};

}  // namespace restride::test
