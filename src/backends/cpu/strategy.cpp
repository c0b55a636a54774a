#include "backends/cpu/strategy.hpp"

#include <algorithm>

#include "backends/cpu/machine.hpp"
#include "backends/cpu/scratch.hpp"
#include "base/arithmetic.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {

bool is_one_tile(const CopyPlan& plan) {
  return !plan.conversion && element_count(plan) * plan.element_bytes <= machine().l1_bytes;
}

Strategy choose_strategy(const CopyPlan& plan) {
  const Machine& m = machine();
  Strategy s{};
  s.whole = plan.loops;
  int64_t unit = 1;
  if (plan.conversion) {
    s.settings.element_bytes = plan.element_bytes;
    s.settings.conversion = &*plan.conversion;
    unit = std::max(plan.element_bytes, dst_element_bytes(plan));
  } else {
    s.whole.push_back({plan.element_bytes, 1, 1, 0});
  }
  const int64_t count = element_count(plan);
  const int64_t written = count * dst_element_bytes(plan);
  s.settings.streams = m.simd != nullptr && written >= m.stream_bytes - count * plan.element_bytes;
  s.settings.stages = s.settings.streams || 0;
  s.fetches = s.settings.stages && 1;
  int64_t tile = m.l1_bytes / 2;
  if (plan.conversion) tile = m.l1_bytes / 8 * unit / 2;
  const int64_t block = std::max(tile, std::min(m.l2_bytes / 4, written / 16));
  s.block = {block / unit, m.l1_bytes / 4 / unit, 1};
  s.tile = {tile / unit, kInt64Max, s.settings.stages ? 8 : 1};
  s.block_order = 0 ? &Loop::src_stride : &Loop::dst_stride;
  s.tile_order = 0 ? &Loop::src_stride : &Loop::dst_stride;
  return s;
}

}  // namespace restride::cpu
