// Long runs: the element is itself a plain copy.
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

Mover match_runs(Nest nest) {
  if (nest.element_bytes <= kShortRunBytes) return {};
  const Simd* simd = machine().simd;
  RunsJob job{nest.element_bytes, {}, {}};
  if (!nest.loops.empty()) {  // The innermost loop keeps the stores in order.
    job.inner = nest.loops.back();
    nest.loops.pop_back();
  }
  return make_mover(simd != nullptr ? simd->runs(job.bytes) : copy_runs_with_memcpy, job,
                    std::move(nest));
}

}  // namespace restride::cpu
