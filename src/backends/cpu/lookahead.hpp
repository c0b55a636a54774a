// Asks for memory a block before it is needed, one cache line at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/seams.hpp"

// Unless they are inlined, g++ takes functions that only prefetch to do nothing, and drops them.
#if defined(__GNUC__) || defined(__clang__)
#define RESTRIDE_FETCH_INLINE [[gnu::always_inline]] inline
#else
#define RESTRIDE_FETCH_INLINE inline
#endif

namespace restride::cpu {

// L1 is too small for a block.
RESTRIDE_FETCH_INLINE void fetch_to_l2([[maybe_unused]] const void* address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address, 0, 2);
#endif
}

// A block's memory on one side: runs of equal length.
struct Runs {
  int64_t bytes = 0;
  std::vector<int64_t> starts;
};

class Lookahead {
 public:
  Lookahead() = default;
  Lookahead(const std::byte* base, const Runs& runs)
      : base_(base),
        run_bytes_(runs.bytes),
        next_run_(runs.starts.data()),
        end_(next_run_ + runs.starts.size()) {}

  // Asks for the next line, if any is left.
  RESTRIDE_FETCH_INLINE void fetch_line() {
    if (line_ >= run_end_) {
      if (next_run_ == end_) return;
      const auto start = reinterpret_cast<uintptr_t>(base_ + *next_run_++);
      line_ = start / kLineBytes * kLineBytes;
      run_end_ = start + run_bytes_;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the line may start before the tensor does.
    fetch_to_l2(reinterpret_cast<const void*>(line_));
    line_ += kLineBytes;
  }

  // Asks for the lines that the next run shares with its neighbours, if any run is left.
  RESTRIDE_FETCH_INLINE void fetch_ends() {
    if (next_run_ == end_) return;
    const std::byte* start = base_ + *next_run_++;
    if (place_in_line(start) != 0) fetch_to_l2(start);
    if (place_in_line(start + run_bytes_) != 0) fetch_to_l2(start + run_bytes_);
  }

 private:
  const std::byte* base_ = nullptr;
  int64_t run_bytes_ = 0;
  const int64_t* next_run_ = nullptr;
  const int64_t* end_ = nullptr;
  uintptr_t line_ = 0;
  uintptr_t run_end_ = 0;
};

}  // namespace restride::cpu
