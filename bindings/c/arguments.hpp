// C's pointers and counts as the arguments and the options of ops.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <variant>

#include "ops/call.hpp"
#include "restride/restride.h"

namespace restride::c {

// One argument of a C function. A count is an int, and any other number an int64_t.
using Word = std::variant<const DLTensor*, int, int64_t, const int64_t*, const char*,
                          const restride_size*, const void*>;

// The input, with a count if it is a list, and then the words of each of the op's parameters:
//
//   Integer                  int64_t; const int64_t* if its default is "none"
//   Integers, OneOrMore      const int64_t*, int; a Block too
//   Name, Pattern            const char*
//   AxisSizes                const restride_size*, int
//   BlockMargins             const int64_t*
//   AxisMargins              const int64_t*, int (the number of pairs)
//   Element                  const void*
//
// A NULL pointer leaves out a parameter that has a default.
using Words = std::initializer_list<Word>;

// A call of a C function, read by its op's row of the table.
class OpCall {
 public:
  OpCall(std::string_view op_name, Words words, const restride_options* options);

  Arguments arguments() const { return {arguments_.data(), op.parameters().size()}; }

  const Op& op;
  const DLTensor* x = nullptr;
  std::optional<int> count;  // For a list.

 private:
  template <class T>
  bool is_next() const;
  template <class T>
  T next();
  Argument read(const Parameter& parameter, const restride_options* options);

  std::span<const Word> rest_;
  int last_count_ = 0;
  std::array<Argument, kMaxParameters> arguments_;
};

PlanOptions plan_options(const DLTensor* out, const restride_options* options);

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
