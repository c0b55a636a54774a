// For a test program that links restride_test_allocations, which replaces operator new.
#pragma once

#include <cstdint>

namespace restride::test {

// How often this thread has called operator new.
int64_t allocations_on_this_thread();

// While it lives, so many more allocations succeed on any thread, and all after those fail.
class MemoryRunsOut {
 public:
  explicit MemoryRunsOut(int64_t successes);
  MemoryRunsOut(const MemoryRunsOut&) = delete;
  MemoryRunsOut& operator=(const MemoryRunsOut&) = delete;
  ~MemoryRunsOut();

  bool has_run_out() const;
};

}  // namespace restride::test
