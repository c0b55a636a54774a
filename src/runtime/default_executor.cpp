// The built-in pool: how many threads it has, and how it survives fork().
#include "runtime/default_executor.hpp"

#include <algorithm>
#include <memory>
#include <thread>

#if defined(__unix__) || defined(__APPLE__)
#include <pthread.h>
#endif

#include "base/check.hpp"
#include "base/once.hpp"
#include "runtime/affinity.hpp"
#include "runtime/cpu_quota.hpp"
#include "runtime/environment.hpp"
#include "runtime/thread_pool.hpp"

namespace restride {
namespace {

#if defined(__EMSCRIPTEN__) && !defined(__EMSCRIPTEN_PTHREADS__)
constexpr bool kHasThreads = false;
#else
constexpr bool kHasThreads = true;
#endif

constexpr int kMaxThreads = 1024;

constinit std::atomic<int> thread_count = 0;  // 0 until it is first needed.
constinit std::atomic<bool> is_chosen = false;
constinit std::atomic<ThreadPool*> current_pool = nullptr;

int default_thread_count() {
  const std::optional<int> given = number_in("RESTRIDE_THREADS", 1, kMaxThreads);
  if (!given) return usable_cpus();
  is_chosen = true;
  return *given;
}

// A forked child has none of the pool's threads, and its locks may be held: it starts a new pool.
void abandon_pool_on_fork() {
#if (defined(__unix__) || defined(__APPLE__)) && !defined(__EMSCRIPTEN__)
  static constinit std::atomic<bool> arranged = false;
  if (arranged) return;
  pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });
  arranged = true;
#endif
}

ThreadPool& pool() {
  return made_once(current_pool, [] {
    abandon_pool_on_fork();
    return std::make_unique<ThreadPool>();
  });
}

class DefaultExecutor final : public Executor {
 public:
  int concurrency() const override { return num_threads(); }
  void run(int count, Task task) override { pool().run(count, task, num_threads()); }
};

}  // namespace

int usable_cpus() {
  auto count = static_cast<int64_t>(process_cpus().size());
  if (count == 0) count = std::thread::hardware_concurrency();
#ifdef __linux__
  // Threads beyond a container's quota would spend it on spinning, and then all would be stopped.
  count = std::min(count, cpu_quota().value_or(count));
#endif
  return static_cast<int>(std::clamp<int64_t>(count, 1, kMaxThreads));
}

Executor& default_executor() {
  // Never destroyed, so that it still works while the program exits.
  static constinit std::atomic<DefaultExecutor*> executor = nullptr;
  return made_once(executor, [] { return std::make_unique<DefaultExecutor>(); });
}

void set_num_threads(int count) {
  if (count < 1 || count > kMaxThreads) {
    fail("set_num_threads({}): the count must be from 1 to {}", count, kMaxThreads);
  }
  thread_count = count;
  is_chosen = true;
}

bool has_chosen_thread_count() {
  num_threads();  // The first call reads the variable.
  return is_chosen;
}

void run_on_default_pool(int count, Task task, int threads) { pool().run(count, task, threads); }

int num_threads() {
  if (!kHasThreads) return 1;
  int unset = 0;
  if (thread_count == 0) thread_count.compare_exchange_strong(unset, default_thread_count());
  return thread_count;
}

}  // namespace restride
