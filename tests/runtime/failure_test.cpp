// When memory or threads run out, a call throws or succeeds, leaks nothing, and the next one works.
#include <pthread.h>

#include <atomic>
#include <new>
#include <system_error>

#include "runtime/jobs.hpp"
#include "support/allocations.hpp"
#include "support/cases.hpp"

namespace restride::test {
namespace {

// Lets memory run out at each of the work's allocations in turn. Returns how many there were.
template <class Work>
int64_t fail_each_allocation(const Work& work) {
  for (int64_t successes = 0;; ++successes) {
    const MemoryRunsOut memory(successes);
    try {
      work();
    } catch (const std::bad_alloc&) {
      continue;
    }
    if (!memory.has_run_out()) return successes;
  }
}

template <class AnyCase>
int64_t fail_each_allocation_of(const AnyCase& c, const std::optional<Convert>& convert = {}) {
  const Tensor x = upload(Bytes(c.input.buffer_size), c.input, c.dtype, host());
  return fail_each_allocation([&] { c.call.op({x}, {.convert = convert, .copy = true}); });
}

}  // namespace

using Failure = WithJobs;

TEST_F(Failure, OfAnyAllocationOfAnyOp) {
  for (int seed = 0; seed < 50; ++seed) {
    Random random(seed);
    EXPECT_GT(fail_each_allocation_of(op_case(random, int16)), 0);
    EXPECT_GT(fail_each_allocation_of(any_kernel(random)), 0);
    EXPECT_GT(fail_each_allocation_of(sparse_case(random, 50, 100)), 0);
    const Case conversion = any_conversion(random);
    EXPECT_GT(fail_each_allocation_of(conversion, conversion.convert), 0);
  }
}

TEST_F(Failure, OfAnAllocationWhileAnErrorIsWorded) {
  const Tensor x = iota({2, 3});
  std::string message(200, ' ');
  const auto refuse = [&] { message = error_of([&] { rearrange(x, "a b -> b (a c)"); }); };
  EXPECT_GT(fail_each_allocation(refuse), 0);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "'c' stands only on the right", message);
}

// A new thread has no scratch memory yet, and a larger pool has threads to start.
TEST_F(Failure, OfAnyAllocationOfAParallelRun) {
  for (const Job& job : jobs_) {
    set_num_threads(num_threads() + 1);
    bool always_right = true;
    on_threads(1, [&](int) { fail_each_allocation([&] { always_right &= job.plan_and_run(); }); });
    EXPECT_TRUE(always_right);
  }
  EXPECT_TRUE(run_all());
}

TEST_F(Failure, OfTheOutputsAllocationIsAnErrorOfItsOwnClass) {
  const uint8_t one = 1;
  const Tensor vast = Tensor::borrow(&one, {int64_t{1} << 62}, {0});
  EXPECT_REFUSED(copy(vast), "out of memory");
  EXPECT_THROW(copy(vast), OutOfMemory);
  EXPECT_REFUSED(Tensor::empty(uint8, {INT64_MAX}), "out of memory");
  EXPECT_THROW(Tensor::empty(uint8, {INT64_MAX}), OutOfMemory);
}

#ifdef __GLIBC__
// No thread can start with a stack that is larger than the address space.
TEST_F(Failure, OfAThreadsStartLeavesTheWorkToTheOthers) {
  pthread_attr_t usual;
  pthread_attr_t impossible;
  ASSERT_EQ(pthread_getattr_default_np(&usual), 0);
  ASSERT_EQ(pthread_attr_init(&impossible), 0);
  ASSERT_EQ(pthread_attr_setstacksize(&impossible, SIZE_MAX / 4), 0);
  ASSERT_EQ(pthread_setattr_default_np(&impossible), 0);
  EXPECT_THROW(std::thread([] {}).join(), std::system_error);
  set_num_threads(16);
  std::atomic<int> calls = 0;
  default_executor().run(16, {[](void* n, int) { ++*static_cast<std::atomic<int>*>(n); }, &calls});
  EXPECT_EQ(calls, 16);
  EXPECT_TRUE(run_all());
  ASSERT_EQ(pthread_setattr_default_np(&usual), 0);
  EXPECT_TRUE(run_all());
}
#endif

}  // namespace restride::test
