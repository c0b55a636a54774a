#include "backends/cpu/streaming.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/arithmetic.hpp"

namespace restride::cpu {

void PartialLines::flush() {
  for (int64_t run = 0; run < count; ++run) {
    const int64_t bytes = place_in_line(ends[run]);
    if (bytes > 0) std::memcpy(ends[run] - bytes, lines[run], bytes);
  }
  count = 0;
}

Footprint footprint_of(const Loops& loops, Side side, int64_t element_bytes) {
  Footprint footprint{element_bytes, {0}};
  for (const size_t i : LoopOrder(loops, side)) {
    const int64_t stride = std::abs(loops[i].*side);
    const int64_t length = (loops[i].extent - 1) * stride;
    if (loops[i].*side < 0) {
      for (int64_t& start : footprint.starts) start -= length;
    }
    if (stride < footprint.run_bytes + kLineBytes && footprint.starts.size() == 1) {
      footprint.run_bytes += length;
    } else {
      extend_offsets(footprint.starts, loops[i].extent, stride);
    }
  }
  return footprint;
}

BlockPrefetch plan_prefetch(const Loops& block, int64_t src_element_bytes,
                            int64_t dst_element_bytes, int64_t tile_count) {
  Footprint source = footprint_of(block, &Loop::src_stride, src_element_bytes);
  Footprint destination = footprint_of(block, &Loop::dst_stride, dst_element_bytes);
  const int64_t runs = std::ssize(destination.starts);
  const int64_t lines_read = std::ssize(source.starts) * (source.run_bytes / kLineBytes + 1);
  const int64_t lines_written = runs * destination.run_bytes / kLineBytes;
  return {std::move(source), std::move(destination),
          ceil_div(std::max<int64_t>(lines_read - lines_written, 0), tile_count),
          ceil_div(runs, tile_count)};
}

}  // namespace restride::cpu
