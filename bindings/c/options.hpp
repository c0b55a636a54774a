// restride_options as the options of a plan, and of a run.
#pragma once

#include "restride/options.hpp"
#include "runtime/plan_cache.hpp"
#include "tensors.hpp"

namespace restride::c {

inline const restride_convert* convert_in(const restride_options* options) {
  return options != nullptr ? options->convert : nullptr;
}

// `outs` may be NULL.
PlanOptions plan_options(DlTensors outs, const restride_options* options);

void add_convert_to(PlanKey& key, const restride_options* options);

// Goes by the numbers, since a struct may have changed, or stand where another stood.
bool is_among(const restride_convert& convert, std::span<const Convert> converts);

// The options of one run. They may point at the executor in here.
class RunSettings final : Executor {
 public:
  explicit RunSettings(const restride_options* options);
  RunSettings(const RunSettings&) = delete;
  RunSettings& operator=(const RunSettings&) = delete;

  const RunOptions& options() const { return options_; }

 private:
  int concurrency() const override { return executor_.concurrency; }
  void run(int count, Task task) override {
    executor_.run(executor_.pool, count, task.function, task.context);
  }

  restride_executor executor_{};
  RunOptions options_;
};

}  // namespace restride::c
