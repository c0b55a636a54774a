#include "plan/simplify.hpp"

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"

namespace restride {
namespace {

bool can_merge(const Loop& outer, const Loop& inner) {
  return continues(outer.src_stride, inner.src_stride, inner.extent) &&
         continues(outer.dst_stride, inner.dst_stride, inner.extent) &&
         continues(outer.scale_stride, inner.scale_stride, inner.extent) &&
         continues(outer.table_stride, inner.table_stride, inner.extent);
}

void merge_neighbours(std::vector<Loop>& loops) {
  size_t kept = 0;
  for (Loop loop : loops) {
    if (kept > 0 && can_merge(loops[kept - 1], loop)) loop.extent *= loops[--kept].extent;
    loops[kept++] = loop;
  }
  loops.resize(kept);
}

void fold_contiguous_run(CopyPlan& plan) {
  if (plan.conversion || plan.loops.empty()) return;
  const Loop inner = plan.loops.back();
  if (inner.table_stride != 0) return;
  if (inner.src_stride != plan.element_bytes || inner.dst_stride != plan.element_bytes) return;
  plan.element_bytes *= inner.extent;
  plan.loops.pop_back();
}

void start_further_on(CopyPlan& plan, const Loop& loop, int64_t steps) {
  plan.src_offset += steps * loop.src_stride;
  plan.dst_offset += steps * loop.dst_stride;
  plan.table_offset += steps * loop.table_stride;
  if (plan.conversion) plan.conversion->first_index += steps * loop.scale_stride;
}

}  // namespace

void reverse(Loop& loop, CopyPlan& plan) {
  start_further_on(plan, loop, loop.extent - 1);
  loop = {loop.extent, -loop.src_stride, -loop.dst_stride, -loop.scale_stride, -loop.table_stride};
}

void narrow(CopyPlan& plan, size_t which, int64_t first, int64_t count) {
  start_further_on(plan, plan.loops[which], first);
  plan.loops[which].extent = count;
}

void simplify(CopyPlan& plan) {
  std::erase_if(plan.loops, [](const Loop& loop) { return loop.extent == 1; });
  for (Loop& loop : plan.loops) {
    if (loop.dst_stride < 0) reverse(loop, plan);
  }
  std::sort(plan.loops.begin(), plan.loops.end(),
            [](const Loop& a, const Loop& b) { return a.dst_stride > b.dst_stride; });
  merge_neighbours(plan.loops);
  fold_contiguous_run(plan);
}

void swap_bytes(CopyPlan& plan, int64_t size) {
  if (!plan.fill.empty()) return std::reverse(plan.fill.begin(), plan.fill.end());
  plan.loops.push_back({std::exchange(plan.element_bytes, 1) / size, size, size});
  plan.loops.push_back({size, -1, 1});
  plan.src_offset += size - 1;
  simplify(plan);
}

int64_t element_count(const CopyPlan& plan) {
  int64_t count = 1;
  for (const Loop& loop : plan.loops) count *= loop.extent;
  return count;
}

int64_t dst_run_bytes(const CopyPlan& plan) {
  int64_t run = dst_element_bytes(plan);
  for (auto loop = plan.loops.rbegin(); loop != plan.loops.rend(); ++loop) {
    if (loop->dst_stride != run) break;
    run *= loop->extent;
  }
  return run;
}

int64_t src_span_bytes(const CopyPlan& plan) {
  int64_t span = plan.element_bytes;
  for (const Loop& loop : plan.loops) span += (loop.extent - 1) * std::abs(loop.src_stride);
  return span;
}

int64_t dst_span_bytes(const CopyPlan& plan) {
  int64_t span = dst_element_bytes(plan);
  for (const Loop& loop : plan.loops) span += (loop.extent - 1) * loop.dst_stride;
  return span;
}

}  // namespace restride
