#include "plan/simplify.hpp"

#include <algorithm>
#include <utility>

#include "plan/loops.hpp"

namespace restride {
namespace {

bool can_merge(const Loop& outer, const Loop& inner) {
  return continues(outer.src_stride, inner.src_stride, inner.extent) &&
         continues(outer.dst_stride, inner.dst_stride, inner.extent) &&
         continues(outer.scale_stride, inner.scale_stride, inner.extent) &&
         continues(outer.table_stride, inner.table_stride, inner.extent);
}

void start_further_on(CopyPlan& plan, const Offsets& offsets) {
  plan.src_offset += offsets.src;
  plan.dst_offset += offsets.dst;
  plan.table_offset += offsets.table;
  if (plan.conversion) plan.conversion->first_index += offsets.scale;
}

}  // namespace

size_t simplify_loops(std::span<Loop> loops, Offsets& start) {
  size_t count = 0;
  for (Loop& loop : loops) {
    if (loop.extent == 1) continue;
    if (loop.dst_stride < 0) reverse(loop, start);
    if (&loops[count] != &loop) loops[count] = loop;
    ++count;
  }
  sort_few(loops.first(count),
           [](const Loop& a, const Loop& b) { return a.dst_stride > b.dst_stride; });
  size_t kept = 0;
  for (Loop& loop : loops.first(count)) {
    if (kept > 0 && can_merge(loops[kept - 1], loop)) loop.extent *= loops[--kept].extent;
    if (&loops[kept] != &loop) loops[kept] = loop;
    ++kept;
  }
  return kept;
}

void reverse(Loop& loop, CopyPlan& plan) {
  Offsets start;
  reverse(loop, start);
  start_further_on(plan, start);
}

void narrow(CopyPlan& plan, size_t which, int64_t first, int64_t count) {
  Offsets start;
  start.advance(plan.loops[which], first);
  start_further_on(plan, start);
  plan.loops[which].extent = count;
}

void simplify(CopyPlan& plan) {
  Offsets start;
  plan.loops.resize(simplify_loops(plan.loops, start));
  start_further_on(plan, start);
  if (plan.conversion || plan.loops.empty() || !is_run(plan.loops.back(), plan.element_bytes))
    return;
  plan.element_bytes *= plan.loops.back().extent;
  plan.loops.pop_back();
}

void swap_bytes(CopyPlan& plan, int64_t size) {
  if (!plan.fill.empty()) return std::reverse(plan.fill.begin(), plan.fill.end());
  plan.loops.push_back({std::exchange(plan.element_bytes, 1) / size, size, size});
  plan.loops.push_back({size, -1, 1});
  plan.src_offset += size - 1;
  simplify(plan);
}

int64_t element_count(const CopyPlan& plan) { return element_count(plan.loops); }

int64_t dst_run_bytes(const CopyPlan& plan) {
  return run_bytes(plan.loops, &Loop::dst_stride, dst_element_bytes(plan));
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
