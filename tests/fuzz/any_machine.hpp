#pragma once

#include "backends/cpu/tuning.hpp"
#include "restride/executor.hpp"
#include "runtime/plan_cache.hpp"
#include "support/random.hpp"

namespace restride::test {

// While it lives, plans are made for a random instruction set, caches and number of threads.
// As an executor it runs the tasks backwards on one thread, so that a run can be repeated exactly.
class AnyMachine final : public Executor {
 public:
  explicit AnyMachine(Random& random) : threads_(random.pick({1, 2, 3, 16})) {
    cpu::Tuning& machine = cpu::tuning();
    const auto sets = cpu::instruction_sets();
    const int64_t set = random.one_in(2) ? 0 : random.between(0, std::ssize(sets));
    machine.simd = set < std::ssize(sets) ? sets[set] : nullptr;
    machine.threads = threads_;
    machine.l1_bytes = random.pick({1, 2, 2, 3, 8, 48, 192}) << 10;
    machine.l2_bytes = machine.l1_bytes * random.pick({1, 4, 8, 40, 512});
    machine.stream_bytes = random.pick<int64_t>({0, real_.stream_bytes});
    machine.thread_bytes = random.pick({64, 512, 8192});
    clear_plan_cache();
  }
  AnyMachine(const AnyMachine&) = delete;
  AnyMachine& operator=(const AnyMachine&) = delete;
  ~AnyMachine() override { cpu::tuning() = real_; }

  int concurrency() const override { return threads_; }
  void run(int count, Task task) override {
    while (count > 0) task(--count);
  }

 private:
  const cpu::Tuning real_ = cpu::tuning();
  int threads_;
};

}  // namespace restride::test
