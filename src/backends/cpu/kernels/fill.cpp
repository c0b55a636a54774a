// One element, repeated end to end: padding, or a broadcast axis. Needs no particular instruction
// set, since compilers turn the fixed-size moves into vector stores.
#include <cstring>

#include "backends/cpu/kernels/kernels.hpp"

namespace restride::cpu {
namespace {

struct FillJob {
  int64_t bytes;
  Loop repeat;
};

template <int64_t kSize>
void fill(const FillJob& shared, const std::byte* src, std::byte* dst) {
  const FillJob job = shared;  // Byte stores could alias `shared`, and force reloads.
  for (int64_t r = 0; r < job.repeat.extent; ++r) {
    std::byte vector[kLaneBytes];
    for (int64_t at = 0; at < kLaneBytes; at += kSize) {
      std::memcpy(vector + at, src + r * job.repeat.src_stride, kSize);
    }
    std::byte* to = dst + r * job.repeat.dst_stride;
    const int64_t last = job.bytes - kLaneBytes;
    for (int64_t at = 0; at < last; at += kLaneBytes) std::memcpy(to + at, vector, kLaneBytes);
    std::memcpy(to + last, vector, kLaneBytes);
  }
}

Routine<FillJob> fill_routine(int64_t element_bytes) {
  if (element_bytes == 1) return fill<1>;
  if (element_bytes == 2) return fill<2>;
  return element_bytes == 4 ? fill<4> : fill<8>;
}

}  // namespace

TileFunction match_fill(CopyPlan& tile) {
  const int64_t bytes = tile.element_bytes;
  if (!has_vector_elements(tile)) return {};
  const auto run = take_loop(tile, &Loop::dst_stride, bytes);
  if (!run || run->src_stride != 0 || run->extent * bytes < kLaneBytes) return {};
  return make_tile_function(fill_routine(bytes), FillJob{run->extent * bytes, {}}, tile);
}

}  // namespace restride::cpu
