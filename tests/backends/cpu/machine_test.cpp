#include <algorithm>
#include <cstdlib>

#include "small_machine.hpp"

namespace restride::test {
namespace {

std::string expected_instruction_set() {
  const char* cap = std::getenv("RESTRIDE_ISA");
  if (cap != nullptr && *cap != '\0') return cap;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return "avx2";
  return __builtin_cpu_supports("sse4.2") ? "sse4" : "scalar";
#elif defined(__aarch64__)
  return "neon";
#else
  return "scalar";
#endif
}

// Runs the tasks backwards on the caller's thread.
class BackwardsExecutor final : public Executor {
 public:
  int concurrency() const override { return 7; }
  void run(int count, Task task) override {
    most_tasks = std::max(most_tasks, count);
    while (count > 0) task(--count);
  }

  int most_tasks = 0;
};

}  // namespace

// Otherwise every run of these tests could be of one and the same set.
TEST(Machine, UsesTheBestInstructionSetThatIsAllowed) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, expected_instruction_set(), host().description());
}

TEST(Machine, WorkGoesToTheCallersExecutor) {
  const SmallMachine small(1, false);
  BackwardsExecutor executor;
  Checker checker(host(), Kernels::Chosen, {.executor = &executor});
  EXPECT_EQ(checker.check_random(any_kernel, 100), "");
  EXPECT_GE(executor.most_tasks, 7);
  executor.most_tasks = 0;
  EXPECT_EQ(checker.check_random(any_sparse_op, 50), "");
  EXPECT_GT(executor.most_tasks, 1);
}

}  // namespace restride::test
