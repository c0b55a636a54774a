// Runs cases on any device, and compares every byte of the output's buffer with the oracle's.
//
//   Checker checker(device);
//   EXPECT_EQ(checker.check_random(any_kernel, 500), "");
//   EXPECT_EQ(checker.check(permute_case(uint8, {40000, 4}, {1, 0})), "");
//   EXPECT_EQ(checker.never_chosen(), "");
#pragma once

#include <set>
#include <string>
#include <utility>

#include "restride/device.hpp"
#include "support/cases.hpp"
#include "support/chains.hpp"

namespace restride::test {

// Which kernels run a case: the one that the library chooses, or also each other that accepts it.
enum class Kernels { Chosen, All };

// Each check returns an empty string, or the case and what went wrong.
class Checker {
 public:
  explicit Checker(const Device& device = host(), Kernels kernels = Kernels::All,
                   const RunOptions& options = {})
      : device_(device), kernels_(kernels), options_(options) {}

  std::string check(const Case& c);
  std::string check(const SparseCase& c);
  std::string check(const ChainCase& c);  // Both fused and one op at a time.

  // From now on each plan has these words for Options::kernel. The cases that they refuse pass.
  Checker& force(std::string_view kernel) {
    forced_ = kernel;
    return *this;
  }

  // Checks generate(Random(seed)) for `count` seeds, and stops at the first failure.
  template <class Generate>
  std::string check_random(const Generate& generate, int count, int first_seed = 0) {
    for (int seed = first_seed; seed < first_seed + count; ++seed) {
      Random random(seed);
      const std::string failure = check(generate(random));
      if (!failure.empty()) return "seed " + std::to_string(seed) + ": " + failure;
    }
    return {};
  }

  // The names of the device's kernels that the library has chosen for no case so far.
  std::string never_chosen() const;

  // How often a forced kernel has refused a case since the last call.
  int take_refusals() { return std::exchange(refusals_, 0); }

 private:
  struct Trial;
  std::string check(const Trial& trial, bool both_ways = false);
  std::string plan_and_run(const Trial& trial, std::string_view kernel, bool through_plan);
  std::string run(const Trial& trial, const Plan* plan) const;  // Without a plan, calls the op.

  const Device& device_;
  Kernels kernels_;
  RunOptions options_;
  std::string forced_;
  std::set<std::string_view> chosen_;
  int64_t trial_count_ = 0;
  int refusals_ = 0;
};

}  // namespace restride::test
