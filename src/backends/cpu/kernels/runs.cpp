// Long runs: the element is itself a plain copy.
#include <cstring>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/machine.hpp"

namespace restride::cpu {
namespace {

void copy_runs_with_memcpy(const RunsJob& job, const std::byte* src, std::byte* dst) {
  for (int64_t i = 0; i < job.repeat.extent; ++i) {
    std::memcpy(dst + i * job.repeat.dst_stride, src + i * job.repeat.src_stride, job.bytes);
  }
}

}  // namespace

Mover match_runs(Nest nest) {
  if (nest.element_bytes <= kShortRunBytes) return {};
  const Simd* simd = machine().simd;
  const RunsJob job{nest.element_bytes, {}};
  return make_mover(simd != nullptr ? simd->runs : copy_runs_with_memcpy, job, std::move(nest));
}

}  // namespace restride::cpu
