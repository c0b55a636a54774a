#include "backends/cpu/stage.hpp"

#include <algorithm>

namespace restride::cpu {
namespace {

constexpr Cost kCallCost = 50;
constexpr Cost kRepeatCost = 6;

int64_t steps_of(const Walk& walk) {
  return walk.step == 1 ? walk.extent : ceil_div(walk.extent, walk.step);
}

// The innermost loop keeps the stores in order, so another is taken only if that is very short.
int best_to_repeat(const Walks& walks) {
  constexpr int64_t kLongEnough = 8;
  int best = walks.size() - 1;
  for (int i = best - 1; i >= 0 && steps_of(walks[best]) < kLongEnough; --i) {
    if (steps_of(walks[i]) > steps_of(walks[best])) best = i;
  }
  return best;
}

Walk take_walk(Walks& walks, int which) {
  if (which < 0) return {};
  const Walk walk = walks[which];
  walks.erase(which);
  return walk;
}

Walks walks_of(std::span<const Loop> loops) {
  Walks walks;
  for (const Loop& loop : loops) walks.push_back({loop});
  return walks;
}

void run_walks(const Stage& stage, int depth, const std::byte* src, std::byte* dst,
               Context context) {
  const Walk& walk = stage.outer[depth];
  const Context first = context;
  const int64_t scale_bytes =
      walk.scale_stride * arithmetic_type(stage.job.from, stage.job.to).size;
  for (int64_t i = 0; i < walk.extent; i = walk.after(i)) {
    for (int which = 0; which < 2 && scale_bytes != 0; ++which) {
      context.operands[which] =
          first.operands[which] + i * scale_bytes * stage.job.is_indexed[which];
    }
    if (walk.table_stride != 0) context.table = first.table + i * walk.table_stride;
    if (depth + 1 < stage.outer.size()) {
      run_walks(stage, depth + 1, src + i * walk.src_stride, dst + i * walk.dst_stride, context);
    } else {
      stage.routine(stage.job, src + i * walk.src_stride, dst + i * walk.dst_stride, context);
    }
  }
}

}  // namespace

Nest::Nest(int64_t element_bytes, const Loops& all) : bytes(element_bytes), loops(all) {
  loops.truncate(static_cast<int>(simplify_loops(loops, start)));
  if (loops.empty() || !is_run(loops.back(), bytes)) return;
  bytes *= loops.back().extent;
  loops.truncate(loops.size() - 1);
}

std::optional<Loop> Nest::take(Side side, int64_t stride) {
  for (int i = loops.size() - 1; i >= 0; --i) {
    Loop loop = loops[i];
    if (std::abs(loop.*side) != stride) continue;
    if (loop.*side < 0) reverse(loop, start);
    loops.erase(i);
    return loop;
  }
  return std::nullopt;
}

void Stage::run(const std::byte* src, std::byte* dst, Context& context) const {
  if (outer.empty()) return routine(job, src + start.src, dst + start.dst, context);
  run_walks(*this, 0, src + start.src, dst + start.dst, context);
}

Offer::Offer(std::span<const Loop> loops, Cost each)
    : Offer(walks_of(loops), each, -1, kRepeatCost) {}

Offer::Offer(Walks walks, Cost each, int inner_place, Cost per_repeat) : outer(std::move(walks)) {
  inner = take_walk(outer, inner_place >= 0 ? inner_place : best_to_repeat(outer));
  repeat = take_walk(outer, best_to_repeat(outer));
  cost = kCallCost + static_cast<Cost>(steps_of(repeat)) *
                         (per_repeat + static_cast<Cost>(steps_of(inner)) * each);
  for (const Walk& walk : outer) cost *= static_cast<Cost>(steps_of(walk));
}

bool Offer::beats(Stage& best, Routine routine, const Offsets& start) const {
  if (cost >= best.cost || routine == nullptr) return false;
  best.cost = cost;
  best.routine = routine;
  best.start = start;
  best.outer = outer;
  best.job.inner = inner;
  best.job.repeat = repeat;
  return true;
}

bool choose_move(const Nest& nest, const Simd* simd, Stage& best, std::string_view kernel) {
  // To ask on would take longer than a stage this cheap does.
  constexpr Cost kCheapEnough = 250;
  const auto uses_table = [](const Loop& loop) { return loop.table_stride != 0; };
  const bool needs_runs =
      simd == nullptr || std::any_of(nest.loops.begin(), nest.loops.end(), uses_table);
  for (const MoveKernel& candidate :
       std::span(kMoveKernels).first(needs_runs ? 1 : std::size(kMoveKernels))) {
    if (!kernel.empty() && candidate.name != kernel) continue;
    const Cost before = best.cost;
    candidate.offer(nest, simd, best);
    if (best.cost < before) best.kernel = candidate.name;
    if (best.cost <= kCheapEnough) break;
  }
  return best.routine != nullptr;
}

void choose_stream(const Nest& nest, const Simd& simd, Stage& stage) {
  Loops inner_first = nest.loops;
  std::reverse(inner_first.begin(), inner_first.end());
  stage.kernel = "stream";
  stage.routine = simd.stream;
  stage.job.streams = true;
  stage.start = nest.start;
  stage.job.bytes = nest.bytes;
  stage.job.count = run_bytes(nest.loops, &Loop::dst_stride, nest.bytes) / nest.bytes;
  list_offsets(inner_first, &Loop::src_stride, stage.job.sources);
  list_offsets(inner_first, &Loop::dst_stride, stage.job.destinations);
}

void list_offsets(std::span<const Loop> loops, Side side, OffsetTable& offsets) {
  offsets.truncate(0);
  int64_t* const table = offsets.extend(static_cast<int>(element_count(loops)));
  table[0] = 0;
  int64_t inner = 1;
  for (const Loop& loop : loops) {
    const int64_t stride = loop.*side;
    for (int64_t at = 1; at < loop.extent; ++at) {
      for (int64_t i = 0; i < inner; ++i) table[at * inner + i] = table[i] + at * stride;
    }
    inner *= loop.extent;
  }
}

}  // namespace restride::cpu
