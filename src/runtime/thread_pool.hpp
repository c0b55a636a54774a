#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

#include "restride/executor.hpp"

namespace restride {

// Workers that help one caller at a time. The caller works too, and waits only for tasks that a
// worker has begun, so a worker that is slow to wake, or could not start, delays nobody.
// The workers are detached: a pool must never be destroyed.
class ThreadPool {
 public:
  // Runs the tasks on up to `threads` threads. If the pool is busy, the caller runs them all.
  void run(int count, Task task, int threads);

 private:
  void start_workers(int wanted);
  void work(int number, const std::vector<int>& cpus);
  void run_unclaimed_tasks();
  void await_job(int number);
  void await_tasks();

  std::atomic<bool> busy_ = false;
  int workers_ = 0;  // Only the caller that set busy_ touches this and the next two.
  int count_ = 0;
  Task task_{};

  std::atomic<int> workers_wanted_ = 0;
  std::atomic<int> caller_cpu_ = -1;  // Where the last caller ran, if that is known.
  alignas(64) std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;

  alignas(64) std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable job_finished_;
};

}  // namespace restride
