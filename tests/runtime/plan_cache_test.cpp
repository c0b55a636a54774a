#include "runtime/plan_cache.hpp"

#include <atomic>
#include <thread>

#if defined(__unix__) && !defined(RESTRIDE_EMULATED)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "ops/call.hpp"
#include "runtime/plan_state.hpp"
#include "support/handle_device.hpp"
#include "support/helpers.hpp"

namespace restride::test {

class PlanCache : public testing::Test {
 protected:
  void SetUp() override { clear_plan_cache(); }
  void TearDown() override { set_plan_cache_limit(32 << 20); }

  static bool are_one(const Plan& a, const Plan& b) {
    return &Plan::State::of(a) == &Plan::State::of(b);
  }

  static Plan rolled(const Tensor& x, int64_t shift, const Options& options = {}) {
    return std::get<Plan>(
        prepare_call(find_op("roll"), x, with(Dims{shift}, std::nullopt), options));
  }

  const Tensor x_ = iota({4, 6});
};

TEST_F(PlanCache, KeepsACallByAllThatItDependsOn) {
  EXPECT_TRUE(are_one(rolled(x_, 1), rolled(iota({4, 6}), 1)));
  EXPECT_FALSE(are_one(rolled(x_, 1), rolled(x_, 2)));
  EXPECT_FALSE(are_one(rolled(x_, 1), rolled(flip(x_), 1)));
  EXPECT_FALSE(are_one(rolled(x_, 1), rolled(x_, 1, {.out = flip(iota({4, 6}))})));
  EXPECT_FALSE(are_one(rolled(x_, 1), rolled(x_, 1, {.kernel = "reference"})));
  EXPECT_FALSE(are_one(rolled(x_, 1, {.convert = Convert{float32, {}, {0.0F}}}),
                       rolled(x_, 1, {.convert = Convert{float32, {}, {-0.0F}}})));
}

TEST_F(PlanCache, KnowsAFusedFunctionByItsSteps) {
  const auto cropped = [&](int64_t start, int64_t value) {
    return plan::fuse(x_.spec(), [=](const Tensor& x) {
      return pad(slice(x, 1, start, start + 2), {{0, 1}, {0, 0}}, PadMode::Constant, value);
    });
  };
  EXPECT_TRUE(are_one(cropped(1, 0), cropped(1, 0)));
  EXPECT_FALSE(are_one(cropped(1, 0), cropped(2, 0)));
  EXPECT_FALSE(are_one(cropped(1, 0), cropped(1, 5)));
}

TEST_F(PlanCache, StaysWithinItsLimitAndDropsTheOldestFirst) {
  constexpr int64_t kLimit = 200'000;
  set_plan_cache_limit(kLimit);
  const Plan used = rolled(x_, 1);
  const Plan unused = rolled(x_, 2);
  for (int64_t shift = 3; shift < 300; ++shift) {
    rolled(x_, shift);
    ASSERT_TRUE(are_one(used, rolled(x_, 1)));
    ASSERT_LE(plan_cache_bytes(), kLimit);
  }
  EXPECT_FALSE(are_one(unused, rolled(x_, 2)));
  set_plan_cache_limit(0);
  EXPECT_FALSE(are_one(rolled(x_, 1), rolled(x_, 1)));
  EXPECT_EQ(plan_cache_bytes(), 0);
}

TEST_F(PlanCache, IsEmptiedByANewKernelAndKeepsNothingOfADeviceThatMayEnd) {
  static const HandleDevice device("mortal");
  const Plan before = rolled(x_, 1);
  const auto does_nothing = [](const CopyPlan&, const Device&) -> CopyFunction {
    return [](const KernelArgs&) {};
  };
  register_kernel(device, {"idle", "", does_nothing});
  rolled(Tensor::empty(int32, {4}, device), 1);
  EXPECT_EQ(plan_cache_bytes(), 0);
  EXPECT_FALSE(are_one(before, rolled(x_, 1)));
}

TEST_F(PlanCache, ServesManyThreadsAndTheirForkedChildren) {
  set_plan_cache_limit(100'000);
  std::atomic<bool> is_over = false;
  const auto is_right = [&](int shift) { return values(roll(x_, shift))[shift] == 0; };
  std::vector<std::thread> threads(3);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 300 || !is_over; ++i) EXPECT_TRUE(is_right(i % 24));
    });
  }
#if defined(__unix__) && !defined(RESTRIDE_EMULATED) && !defined(RESTRIDE_SANITIZED)
  for (int i = 0; i < 30; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(is_right(1) && is_right(2) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
#endif
  is_over = true;
  for (std::thread& thread : threads) thread.join();
}

}  // namespace restride::test
