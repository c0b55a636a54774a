#pragma once

#include "backends/cpu/tuning.hpp"
#include "runtime/plan_cache.hpp"
#include "support/checker.hpp"
#include "support/helpers.hpp"

namespace restride::test {

// While it lives, plans are made for this machine, and run on its number of threads.
class OtherMachine {
 public:
  explicit OtherMachine(const cpu::Tuning& tuning) { use(tuning, tuning.threads); }
  OtherMachine(const OtherMachine&) = delete;
  OtherMachine& operator=(const OtherMachine&) = delete;
  ~OtherMachine() { use(real_tuning_, real_threads_); }

 private:
  static void use(const cpu::Tuning& tuning, int64_t threads) {
    cpu::tuning() = tuning;
    set_num_threads(static_cast<int>(threads));
    clear_plan_cache();
  }

  const cpu::Tuning real_tuning_ = cpu::tuning();
  const int real_threads_ = num_threads();
};

// With its tiny caches, small tensors are tiled, staged and shared as large ones otherwise are.
class SmallMachine : OtherMachine {
 public:
  SmallMachine(int threads, bool streams)
      : OtherMachine({.simd = cpu::tuning().simd,
                      .l1_bytes = 2 << 10,
                      .l2_bytes = 16 << 10,
                      .stream_bytes = streams ? 0 : cpu::tuning().stream_bytes,
                      .thread_bytes = 512,
                      .threads = threads}) {}
};

inline bool can_stream() {
  return cpu::tuning().simd != nullptr && cpu::tuning().simd->stream != nullptr;
}

inline bool streams(const std::string& explanation) {
  return explanation.find("stream from") != std::string::npos;
}

// The kernels that the library should never choose with this instruction set.
inline std::string kernels_not_here() {
  if (cpu::tuning().simd != nullptr) return "reference";
  return "cpu.fill cpu.interleave cpu.deinterleave cpu.transpose cpu.shuffle reference";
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
