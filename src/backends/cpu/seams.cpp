#include "backends/cpu/seams.hpp"

#include <cstring>

namespace restride::cpu {

void Seams::release() {
  for (int64_t slot = 0; slot < count; ++slot) {
    const int64_t bytes = place_in_line(ends[slot]);
    if (bytes > 0) std::memcpy(ends[slot] - bytes, lines[slot], bytes);
  }
  count = 0;
}

}  // namespace restride::cpu
