// Turns a small copy into byte shuffles.
#pragma once

#include <vector>

#include "backends/cpu/nest.hpp"

namespace restride::cpu {

// A window may cover a gap this small between source bytes. No page or allocation ends in one.
inline constexpr int64_t kReadableGap = 16;

// Empty if a destination run or a source span is under 16 bytes, or a chunk needs too many windows.
std::vector<ShuffleChunk> make_shuffle_program(const Nest& period);

}  // namespace restride::cpu
