#include "backends/cpu/nest.hpp"

#include <cstdlib>

#include "plan/simplify.hpp"

namespace restride::cpu {

Nest make_nest(int64_t element_bytes, std::vector<Loop> loops) {
  Nest nest;
  nest.element_bytes = element_bytes;
  nest.loops = std::move(loops);
  for (Loop& loop : nest.loops) loop.scale_stride = 0;
  simplify(nest);
  return nest;
}

std::optional<Loop> take_loop(Nest& nest, Side side, int64_t stride) {
  for (auto at = nest.loops.begin(); at != nest.loops.end(); ++at) {
    Loop loop = *at;
    if (std::abs(loop.*side) != stride) continue;
    if (loop.*side < 0) reverse(loop, nest);
    nest.loops.erase(at);
    return loop;
  }
  return std::nullopt;
}

Loop take_repeat(Nest& nest) {
  // The innermost loop keeps the stores in order, so it gives way only if it is very short.
  constexpr int64_t kLongEnough = 8;
  if (nest.loops.empty()) return {};
  auto best = nest.loops.end() - 1;
  for (auto at = best; best->extent < kLongEnough && at != nest.loops.begin();) {
    if ((--at)->extent > best->extent) best = at;
  }
  const Loop repeat = *best;
  nest.loops.erase(best);
  return repeat;
}

void extend_offsets(std::vector<int64_t>& offsets, int64_t extent, int64_t stride) {
  const size_t inner = offsets.size();
  offsets.resize(inner * extent);
  for (size_t i = inner; i < offsets.size(); ++i) offsets[i] = offsets[i - inner] + stride;
}

std::vector<Offsets> all_offsets(const Nest& nest) {
  std::vector<Offsets> offsets(element_count(nest));
  offsets[0] = {nest.src_offset, nest.dst_offset};
  size_t inner = 1;
  for (auto loop = nest.loops.rbegin(); loop != nest.loops.rend(); ++loop) {
    for (size_t i = inner; i < inner * loop->extent; ++i) {
      offsets[i] = {offsets[i - inner].src + loop->src_stride,
                    offsets[i - inner].dst + loop->dst_stride};
    }
    inner *= loop->extent;
  }
  return offsets;
}

}  // namespace restride::cpu
