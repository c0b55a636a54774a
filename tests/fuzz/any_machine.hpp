#pragma once

#include "backends/cpu/machine.hpp"
#include "restride/executor.hpp"
#include "support/random.hpp"

namespace restride::test {

// While it lives, plans are made for a random instruction set, caches and number of threads.
// As an executor it runs the tasks backwards on one thread, so that a run can be repeated exactly.
class AnyMachine final : public Executor {
 public:
  explicit AnyMachine(Random& random) : threads_(random.pick({1, 2, 3, 16})) {
    cpu::Machine& machine = cpu::machine();
    const cpu::Simd* lesser = real_.simd;
#ifdef RESTRIDE_SIMD_X86
    if (lesser != nullptr) {
      lesser = lesser->name == "avx512" && random.one_in(2) ? &cpu::kAvx2 : &cpu::kSse4;
    }
#endif
    machine.simd = random.pick<const cpu::Simd*>({real_.simd, real_.simd, lesser, nullptr});
    machine.l1_bytes = random.pick({1, 2, 2, 3, 8, 48, 192}) << 10;
    machine.l2_bytes = machine.l1_bytes * random.pick({1, 4, 8, 40, 512});
    machine.stream_bytes = random.pick<int64_t>({0, real_.stream_bytes});
    machine.thread_bytes = random.pick({64, 512, 8192});
  }
  AnyMachine(const AnyMachine&) = delete;
  AnyMachine& operator=(const AnyMachine&) = delete;
  ~AnyMachine() override { cpu::machine() = real_; }

  int concurrency() const override { return threads_; }
  void run(int count, Task task) override {
    while (count > 0) task(--count);
  }

 private:
  const cpu::Machine real_ = cpu::machine();
  int threads_;
};

}  // namespace restride::test
