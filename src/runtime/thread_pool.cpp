#include "runtime/thread_pool.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#endif

#ifdef __linux__
#include <sched.h>
#endif

#include "runtime/affinity.hpp"

namespace restride {
namespace {

// About twice what waking a sleeping thread costs: calls in a row find the workers awake.
constexpr std::chrono::microseconds kSpinTime{100};

void relax() {
#if defined(__x86_64__) || defined(_M_X64)
  _mm_pause();
#else
  std::this_thread::yield();
#endif
}

template <class Condition>
bool spin_until(const Condition& ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 32; ++i) {
      if (ready()) return true;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

// Linux often wakes a thread on the CPU of its waker, most of all in a virtual machine, where an
// idle CPU looks busy. The worker and the caller would then take turns for the first half
// millisecond. So a worker stays off the caller's CPU for as long as it sleeps.
#if defined(__linux__) && defined(CPU_COUNT)
int current_cpu() { return sched_getcpu(); }

class AvoidedCpu {
 public:
  explicit AvoidedCpu(int cpu) {
    if (cpu < 0 || sched_getaffinity(0, sizeof all_, &all_) != 0 || CPU_COUNT(&all_) < 2) return;
    others_ = all_;
    CPU_CLR(cpu, &others_);
    is_avoided_ = sched_setaffinity(0, sizeof others_, &others_) == 0;
  }
  AvoidedCpu(const AvoidedCpu&) = delete;
  AvoidedCpu& operator=(const AvoidedCpu&) = delete;
  // If someone else has set the thread's CPUs since, their choice stays.
  ~AvoidedCpu() {
    cpu_set_t now;
    if (!is_avoided_ || sched_getaffinity(0, sizeof now, &now) != 0) return;
    if (CPU_EQUAL(&now, &others_)) sched_setaffinity(0, sizeof all_, &all_);
  }

 private:
  cpu_set_t all_{};
  cpu_set_t others_{};
  bool is_avoided_ = false;
};
#else
int current_cpu() { return -1; }

struct AvoidedCpu {
  explicit AvoidedCpu(int /*cpu*/) {}
};
#endif

}  // namespace

void ThreadPool::run(int count, Task task, int threads) {
  const int helpers = std::min(count, threads) - 1;
  if (helpers < 1 || busy_.exchange(true)) {
    for (int index = 0; index < count; ++index) task(index);
    return;
  }
  start_workers(helpers);
  caller_cpu_.store(current_cpu(), std::memory_order_relaxed);
  task_ = task;
  count_ = count;
  workers_wanted_ = helpers;
  unfinished_ = count;
  unclaimed_ = count;
  if (sleepers_ > 0) {
    // A worker holds the mutex from counting itself until it sleeps, so it cannot miss this.
    { const std::lock_guard lock(mutex_); }
    job_posted_.notify_all();
  }
  run_unclaimed_tasks();
  await_tasks();
  busy_ = false;
}

void ThreadPool::start_workers(int wanted) {
  if (workers_ >= wanted) return;
  try {
    const std::vector<int> cpus = process_cpus();
    for (; workers_ < wanted; ++workers_) {
      std::thread(&ThreadPool::work, this, workers_, cpus).detach();
    }
  } catch (const std::exception&) {
    return;  // The system has no thread to spare: those that exist do all the work.
  }
}

void ThreadPool::work(int number, const std::vector<int>& cpus) {
  set_thread_cpus(cpus);  // It has inherited the caller's, who may be bound to one.
  for (;;) {
    await_job(number);
    run_unclaimed_tasks();
  }
}

void ThreadPool::run_unclaimed_tasks() {
  for (int left = unclaimed_; left > 0; left = unclaimed_) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    // The job cannot end before this task does, so task_ and count_ are its own.
    task_(count_ - left);
    if (--unfinished_ > 0) continue;
    { const std::lock_guard lock(mutex_); }
    job_finished_.notify_one();
  }
}

void ThreadPool::await_job(int number) {
  const auto has_job = [&] { return unclaimed_ > 0 && number < workers_wanted_; };
  if (spin_until(has_job)) return;
  const AvoidedCpu avoided(caller_cpu_);
  std::unique_lock lock(mutex_);
  ++sleepers_;
  // One wait, not a loop: a worker that woke too late for this job should spin for the next.
  do {
    if (!has_job()) job_posted_.wait(lock);
  } while (number >= workers_wanted_);
  --sleepers_;
}

void ThreadPool::await_tasks() {
  const auto finished = [&] { return unfinished_ == 0; };
  if (spin_until(finished)) return;
  std::unique_lock lock(mutex_);
  job_finished_.wait(lock, finished);
}

}  // namespace restride
