// Each thread's working memory.
#pragma once

#include <cstddef>
#include <cstdint>

namespace restride::cpu {

// Fixed, so that no plan allocates after a thread's first. Only the pages in use become resident.
inline constexpr int64_t kScratchBytes = 512 << 10;

// Aligned to a cache line.
std::byte* thread_scratch();

}  // namespace restride::cpu
