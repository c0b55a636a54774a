#pragma once

#include "backends/cpu/machine.hpp"
#include "runtime/plan_cache.hpp"
#include "support/checker.hpp"
#include "support/helpers.hpp"

namespace restride::test {

// While it lives, plans are made as for tiny caches: small tensors are tiled, staged and shared
// among threads as large ones otherwise are.
class SmallMachine {
 public:
  SmallMachine(int threads, bool streams) {
    cpu::Machine& machine = cpu::machine();
    machine.l1_bytes = 2 << 10;
    machine.l2_bytes = 16 << 10;
    machine.thread_bytes = 512;
    if (streams) machine.stream_bytes = 0;
    set_num_threads(threads);
    clear_plan_cache();
  }
  SmallMachine(const SmallMachine&) = delete;
  SmallMachine& operator=(const SmallMachine&) = delete;
  ~SmallMachine() {
    cpu::machine() = real_machine_;
    set_num_threads(real_threads_);
    clear_plan_cache();
  }

 private:
  const cpu::Machine real_machine_ = cpu::machine();
  const int real_threads_ = num_threads();
};

inline bool can_stream() {
  return cpu::machine().simd != nullptr && cpu::machine().simd->stream != nullptr;
}

// The kernels whose routines this instruction set lacks, in the table's order.
inline std::string kernels_not_here() {
  const cpu::Simd* simd = cpu::machine().simd;
  if (simd != nullptr) return simd->permute != nullptr ? "" : "cpu.permute ";
  return "cpu.permute cpu.interleave cpu.deinterleave cpu.transpose cpu.shuffle ";
}

// Checks different seeds on the real machine, and on small ones with 1 to 4 threads.
template <class Generate>
void check_on_each_machine(Checker& checker, const Generate& generate, int seeds_each) {
  EXPECT_EQ(checker.check_random(generate, seeds_each), "");
  for (int threads = 1; threads <= 4; ++threads) {
    const bool streams = threads != 2;
    const SmallMachine small(threads, streams);
    EXPECT_EQ(checker.check_random(generate, seeds_each, threads * seeds_each), "")
        << "on a small machine with " << threads << " threads";
  }
}

}  // namespace restride::test
