// C's pointers and counts as the arguments of ops. `name` is the argument's, for errors.
#pragma once

#include <optional>
#include <string_view>

#include "restride/arguments.hpp"
#include "restride/layout.hpp"
#include "restride/options.hpp"
#include "restride/restride.h"

namespace restride::c {

Dims to_dims(const int64_t* values, int count, const char* name);
std::string_view to_text(const char* value, const char* name);
Layout to_layout(const char* layout);
Order to_order(const char* order);  // NULL is DCR.
Sizes to_sizes(const restride_size* sizes, int count);
Margins to_margins(const int64_t* margins, int count);
// One element of the output of an op on `x`.
Scalar to_scalar(const void* value, const DLTensor* x, const restride_options* options);
std::optional<Convert> to_convert(const restride_options* options);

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
