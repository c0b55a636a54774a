// Each thread's working memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/seams.hpp"

namespace restride::cpu {

// Of a fixed size, so that no plan allocates after a thread's first. Only the pages that are used
// become resident.
struct Scratch {
  static constexpr int64_t kStageBytes = 256 << 10;

  Seams seams;
  // A drain may read up to a line before and after what it writes.
  std::byte before_stage[kLineBytes];
  std::byte stage[kStageBytes + kLineBytes];
};

Scratch& thread_scratch();

}  // namespace restride::cpu
