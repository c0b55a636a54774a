// PyTorch's OpenMP workers go on spinning after each of its ops. A second pool would compete with
// them for the processors, so work on its tensors goes to those workers.
#pragma once

#include <algorithm>
#include <atomic>

#include "runtime/default_executor.hpp"

namespace restride::python {

// GOMP_parallel, which the OpenMP runtimes of GNU, LLVM and Intel all have.
using StartTeam = void (*)(void (*work)(void*), void* context, unsigned threads, unsigned flags);

class HostThreads final : public Executor {
 public:
  // Without `start_team`, the built-in pool does the work, with no more than the host's threads.
  HostThreads(int threads, StartTeam start_team) : threads_(threads), start_team_(start_team) {}

  int concurrency() const override { return std::min(threads_, num_threads()); }

  void run(int count, Task task) override {
    if (start_team_ == nullptr) return run_on_default_pool(count, task, concurrency());
    Job job{task, count};
    // The team keeps the host's size, because the runtime ends the threads that a smaller one
    // lacks.
    start_team_(work, &job, threads_, 0);
  }

 private:
  struct Job {
    Task task;
    int count;
    std::atomic<int> next = 0;
  };

  static void work(void* context) {
    Job& job = *static_cast<Job*>(context);
    for (int index = job.next++; index < job.count; index = job.next++) job.task(index);
  }

  int threads_;
  StartTeam start_team_;
};

}  // namespace restride::python
