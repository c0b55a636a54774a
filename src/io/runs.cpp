#include "io/runs.hpp"

#include <cstdlib>
#include <utility>

namespace restride::io {

int64_t Runs::count() const {
  int64_t product = 1;
  for (const Level& level : levels) product *= level.count;
  return product;
}

int64_t Runs::offset_of(int64_t run) const {
  int64_t sum = offset;
  for (const Level& level : levels) {
    sum += run % level.count * level.stride;
    run /= level.count;
  }
  return sum;
}

CopyPlan unfolded(CopyPlan plan) {
  if (plan.conversion || !plan.fill.empty()) return plan;
  plan.loops.push_back({std::exchange(plan.element_bytes, 1), 1, 1});
  return plan;
}

Runs pack(CopyPlan& plan, const FileSide& side) {
  Runs runs{std::exchange(plan.*side.offset, 0), side.element_bytes(plan)};
  for (const int i : order_on(side.stride, plan.loops)) {
    int64_t& stride = plan.loops[i].*side.stride;
    const int64_t last = plan.loops[i].extent - 1;
    if (last == 0 || stride == 0) continue;
    if (stride < 0) runs.offset += last * stride;
    if (runs.levels.empty() && std::abs(stride) <= runs.run_bytes + side.max_gap) {
      runs.run_bytes += last * std::abs(stride);
    } else {
      const int64_t packed = runs.bytes();
      runs.levels.push_back({last + 1, std::abs(stride)});
      stride = stride < 0 ? -packed : packed;
    }
    if (stride < 0) plan.*side.offset -= last * stride;
  }
  return runs;
}

}  // namespace restride::io
