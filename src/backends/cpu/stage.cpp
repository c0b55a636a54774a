#include "backends/cpu/stage.hpp"

#include <algorithm>
#include <numeric>

namespace restride::cpu {
namespace {

constexpr Cost kCallCost = 50;

// The innermost loop keeps the stores in order, so another is taken only if that is very short.
// Gives -1 if none has several steps.
int best_to_repeat(std::span<const int64_t> counts) {
  constexpr int64_t kLongEnough = 8;
  int best = -1;
  const auto most = [&] { return best < 0 ? 1 : counts[best]; };
  for (int i = static_cast<int>(counts.size()) - 1; i >= 0 && most() < kLongEnough; --i) {
    if (counts[i] > most()) best = i;
  }
  return best;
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

Offsets simplify(Loops& loops) {
  Offsets start;
  loops.truncate(static_cast<int>(simplify_loops(loops, start)));
  return start;
}

bool uses_table(const Loops& loops) {
  return std::ranges::any_of(loops, [](const Loop& loop) { return loop.table_stride != 0; });
}

Nest::Nest(int64_t element_bytes, const Loops& all) : bytes(element_bytes), loops(all) {
  for (Loop& loop : loops) loop.scale_stride = 0;
  start = simplify(loops);
  if (loops.empty() || !is_run(loops.back(), bytes)) return;
  bytes *= loops.back().extent;
  loops.pop_back();
}

std::optional<Loop> Nest::take(Side side, int64_t stride) {
  for (int i = loops.size() - 1; i >= 0; --i) {
    if (std::abs(loops[i].*side) != stride) continue;
    Loop loop = loops[i];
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

bool Offer::beats(Stage& best, Routine routine, const Offsets& start) const {
  SmallVector<int64_t> counts;
  int64_t* count = counts.extend(static_cast<int>(loops.size()));
  for (int i = 0; i < counts.size(); ++i)
    count[i] =
        steps.empty() || steps[i] == 1 ? loops[i].extent : ceil_div(loops[i].extent, steps[i]);
  const auto take = [&](int i) {
    return static_cast<Cost>(i < 0 ? 1 : std::exchange(count[i], 1));
  };
  const int first = inner >= 0 ? inner : best_to_repeat(counts);
  Cost cost = per_repeat + take(first) * each;
  const int second = best_to_repeat(counts);
  cost = kCallCost + take(second) * cost;
  cost *= static_cast<Cost>(
      std::accumulate(counts.begin(), counts.end(), int64_t{1}, std::multiplies()));
  if (cost >= best.cost || routine == nullptr) return false;
  const auto walk = [&](int i) {
    return i < 0 ? Walk() : Walk{loops[i], steps.empty() ? 1 : steps[i]};
  };
  best.cost = cost;
  best.routine = routine;
  best.start = start;
  best.job.inner = walk(first);
  best.job.repeat = walk(second);
  best.outer.clear();
  for (int i = 0; i < counts.size(); ++i) {
    if (count[i] > 1) best.outer.push_back(walk(i));
  }
  return true;
}

bool choose_move(const Nest& nest, const Simd* simd, Stage& best, std::string_view kernel) {
  // To ask on would take longer than a stage this cheap does.
  constexpr Cost kCheapEnough = 250;
  const bool needs_runs = simd == nullptr || uses_table(nest.loops);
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
  offsets.clear();
  offsets.push_back(0);
  for (const Loop& loop : loops)
    add_terms(offsets, static_cast<int>(loop.extent),
              [&](int step) { return step * (loop.*side); });
}

}  // namespace restride::cpu
