// The pool's threads and their CPUs, in a process whose threads somebody has bound.
#include <dlfcn.h>
#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <thread>

#include "runtime/affinity.hpp"
#include "runtime/cpu_quota.hpp"
#include "support/helpers.hpp"

namespace restride::test {
namespace {

std::vector<int> own_cpus() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<int> cpus_of_a_worker() {
  struct Meeting {
    std::thread::id caller = std::this_thread::get_id();
    std::atomic<int> arrived = 0;
    std::vector<int> cpus = {};
  } meeting;
  const auto attend = [](void* context, int /*index*/) {
    Meeting& held = *static_cast<Meeting*>(context);
    if (std::this_thread::get_id() != held.caller) held.cpus = own_cpus();
    for (++held.arrived; held.arrived < 2;) std::this_thread::yield();
  };
  set_num_threads(2);
  default_executor().run(2, {attend, &meeting});
  return meeting.cpus;
}

// Ends the process, with 0 if the pool has these CPUs and has left the caller's alone.
[[noreturn]] void exit_by_pool(const std::vector<int>& cpus) {
  const std::vector<int> before = own_cpus();
  const int64_t threads = std::min<int64_t>(std::ssize(cpus), cpu_quota().value_or(INT64_MAX));
  if (num_threads() != threads) std::_Exit(1);
  if (cpus_of_a_worker() != cpus) std::_Exit(2);
  std::_Exit(own_cpus() == before ? 0 : 3);
}

// GNU's runtime binds the thread that loads it.
void load_openmp(const char* variable, const char* value) {
  setenv(variable, value, 1);
  if (dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL) == nullptr) std::_Exit(4);
  if (std::string_view(value) != "false" && own_cpus().size() != 1) std::_Exit(5);
}

class AffinityDeathTest : public testing::Test {
 protected:
  void SetUp() override {
    // This style starts the program afresh, without a pool.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    if (all.size() < 2) GTEST_SKIP() << "it takes two CPUs";
  }

  void expect_pool_on(const std::vector<int>& cpus, const std::function<void()>& bind) {
    EXPECT_EXIT((unsetenv("RESTRIDE_THREADS"), bind(), exit_by_pool(cpus)),
                testing::ExitedWithCode(0), "");
  }

  const std::vector<int> all = own_cpus();
};

TEST_F(AffinityDeathTest, OpenMpDoesNotBindThePool) {
  expect_pool_on(all, [] { load_openmp("OMP_PROC_BIND", "true"); });
  expect_pool_on(all, [] { load_openmp("OMP_PLACES", "threads"); });
}

TEST_F(AffinityDeathTest, NorDoesABoundCaller) {
  expect_pool_on(
      all, [&] { std::thread([&] { (set_thread_cpus({all[1]}), exit_by_pool(all)); }).join(); });
}

TEST_F(AffinityDeathTest, TheUsersMaskIsObeyed) {
  const std::vector<int> first = {all[0]};
  const std::vector<int> second = {all[1]};
  expect_pool_on(second, [&] { set_thread_cpus(second); });
  expect_pool_on(first, [&] { (set_thread_cpus(first), load_openmp("OMP_PROC_BIND", "true")); });
  expect_pool_on(second, [&] { (load_openmp("OMP_PROC_BIND", "true"), set_thread_cpus(second)); });
  expect_pool_on(first, [&] { (load_openmp("OMP_PROC_BIND", "false"), set_thread_cpus(first)); });
}

}  // namespace
}  // namespace restride::test
