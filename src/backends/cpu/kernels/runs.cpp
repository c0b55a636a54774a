// Long runs. Each element is a contiguous run of more than 32 bytes.
#include <cstring>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/machine.hpp"

namespace restride::cpu {
namespace {

void copy_runs_with_memcpy(const RunsJob& job, const std::byte* src, std::byte* dst) {
  const Loop loops[] = {job.repeat, job.inner};
  walk(loops, src, dst,
       [&](const std::byte* from, std::byte* to) { std::memcpy(to, from, job.bytes); });
}

}  // namespace

TileFunction match_runs(CopyPlan& tile) {
  if (tile.element_bytes <= kShortRunBytes) return {};
  const Simd* simd = machine().simd;
  RunsJob job{tile.element_bytes, {}, {}};
  if (!tile.loops.empty()) {  // The innermost loop keeps the stores in order.
    job.inner = tile.loops.back();
    tile.loops.pop_back();
  }
  return make_tile_function(simd != nullptr ? simd->runs(job.bytes) : copy_runs_with_memcpy, job,
                            tile);
}

}  // namespace restride::cpu
