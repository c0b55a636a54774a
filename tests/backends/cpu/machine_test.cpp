#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "small_machine.hpp"

namespace restride::test {
namespace {

// From the best to the least.
std::vector<std::string> instruction_sets() {
  std::vector<std::string> sets;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vbmi")) sets.emplace_back("avx512");
  if (__builtin_cpu_supports("avx2")) sets.emplace_back("avx2");
  if (__builtin_cpu_supports("sse4.2")) sets.emplace_back("sse4");
  if (sets.size() < 3) std::puts("This processor lacks AVX-512, so those routines are not tested.");
  std::erase_if(sets, [](const std::string& set) {
    return std::string_view(RESTRIDE_X86_ISAS).find(set) == std::string_view::npos;
  });
#elif defined(__aarch64__)
  sets.emplace_back("neon");
#endif
  sets.emplace_back("scalar");
  return sets;
}

std::string expected_instruction_set() {
  const std::vector<std::string> sets = instruction_sets();
  const char* cap = std::getenv("RESTRIDE_ISA");
  return cap != nullptr && std::count(sets.begin(), sets.end(), cap) > 0 ? cap : sets.front();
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
