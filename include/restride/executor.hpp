#pragma once

#include "restride/export.hpp"

namespace restride {

/// One piece of parallel work, called with its number. It never throws.
struct Task {
  void (*function)(void* context, int index);
  void* context;

  void operator()(int index) const { function(context, index); }
};

/// Where CPU work runs. Derive from it to use OpenMP, TBB or a pool of your own.
class RESTRIDE_API Executor {
 public:
  virtual ~Executor() = default;

  /// How many tasks can run at once.
  virtual int concurrency() const = 0;

  /// Calls task(0) ... task(count - 1), each once, in any order on any threads, and waits for all.
  virtual void run(int count, Task task) = 0;
};

/// The built-in pool. It starts its threads at first need, and works after fork().
RESTRIDE_API Executor& default_executor();

/// How many threads the built-in pool uses, the caller's among them. Until this is called:
/// RESTRIDE_THREADS, else the number of CPUs that the process may run on, within its CPU quota.
RESTRIDE_API void set_num_threads(int count);
RESTRIDE_API int num_threads();

}  // namespace restride
