#include "backends/cpu/strategy.hpp"

#include <algorithm>

#include "backends/cpu/convert_pass.hpp"
#include "backends/cpu/machine.hpp"
#include "backends/cpu/scratch.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

// The largest tiles that scratch memory has room for. Padding may triple a short run.
constexpr int64_t kMostStagedBytes = 20 << 10;
constexpr int64_t kMostConvertedElements = 4096;
static_assert(kMostStagedBytes * Grid::kMaxGrowth * 3 <= Scratch::kStageBytes);
static_assert(kMostStagedBytes * Grid::kMaxGrowth <= Seams::kMostRuns * kLineBytes);
static_assert(kMostConvertedElements * 4 <= kMostStagedBytes);
static_assert(kMostConvertedElements * Grid::kMaxGrowth * ConvertPass::kScratchPerElement <=
              Scratch::kStageBytes);

// A thread's share should be many blocks, or the last one leaves the others waiting.
constexpr int64_t kLeastBlocks = 16;

// WebAssembly can neither store past the cache nor prefetch, so staging would only add a pass.
#if defined(__wasm__)
constexpr bool kCanStream = false;
#else
constexpr bool kCanStream = true;
#endif

// Streaming halves the speed of a copy that would have stayed in the cache. But the processor
// cannot prefetch for a hopping kernel, so there a few misses cost more than that.
int64_t least_streamed_bytes(const Machine& m, Gait gait) {
  return gait == Gait::InOrder ? m.stream_bytes : m.stream_bytes / 3 * 2;
}

// The limits are in bytes here.

// Memory rests while a kernel fills the stage, unless that is so brief that the stores and fetches
// of the last drain are still under way. So a staged tile is as small as its runs allow: whole
// source lines, and destination runs long enough that few of their lines are seams.
BoxLimits staged_tile(const Machine& m) {
  return {.src_run = kLineBytes,
          .dst_run = 4 * kLineBytes,
          .least = m.l1_bytes * 3 / 32,
          .most = std::min(m.l1_bytes / 2, kMostStagedBytes)};
}

// With no stage there is nothing to keep in L1 but a strip, and long runs suit the processor's own
// prefetching.
BoxLimits direct_tile(const Machine& m) {
  return {.src_run = 4 * kLineBytes,
          .dst_run = 8 * kLineBytes,
          .least = m.l1_bytes / 2,
          .most = m.l1_bytes * 2};
}

// Runs of 1 KiB use main memory well. This block and the next must stay in L2 with room to spare,
// since their lines spread unevenly over its sets.
BoxLimits block(const Machine& m, int64_t copy_bytes, const BoxLimits& tile) {
  return {.src_run = 16 * kLineBytes,
          .dst_run = 16 * kLineBytes,
          .least = m.l1_bytes / 2,
          .most = std::max(tile.most, std::min(m.l2_bytes / 8, copy_bytes / kLeastBlocks))};
}

BoxLimits in_elements(const BoxLimits& limits, const Strategy& strategy) {
  const int64_t widest = std::max(strategy.src_bytes, strategy.dst_bytes);
  return {.src_run = limits.src_run / strategy.src_bytes,
          .dst_run = limits.dst_run / strategy.dst_bytes,
          .least = limits.least / widest,
          .most = limits.most / widest};
}

}  // namespace

bool is_one_tile(const CopyPlan& plan) {
  return !plan.conversion && element_count(plan) * plan.element_bytes <= machine().l1_bytes;
}

Strategy choose_strategy(const CopyPlan& plan, Gait gait) {
  Strategy strategy{.whole = plan.loops};
  if (plan.conversion) {
    strategy.conversion = &*plan.conversion;
    strategy.src_bytes = plan.element_bytes;
    strategy.dst_bytes = dst_element_bytes(plan);
  } else {
    strategy.whole.push_back({plan.element_bytes, 1, 1, 0});
  }
  const Machine& m = machine();
  const int64_t read = element_count(plan) * plan.element_bytes;
  const int64_t written = element_count(plan) * dst_element_bytes(plan);
  const bool outgrows_cache = written >= least_streamed_bytes(m, gait) - read;
  strategy.streams = kCanStream && m.simd != nullptr && outgrows_cache;
  BoxLimits tile = strategy.streams || plan.conversion ? staged_tile(m) : direct_tile(m);
  // Even unstaged, small tiles keep memory's reads and writes going together. They pay where the
  // kernel has no table to load for each.
  if (outgrows_cache && plan.element_bytes >= kLaneBytes) tile.least = staged_tile(m).least;
  strategy.block = in_elements(block(m, written, tile), strategy);
  strategy.tile = in_elements(tile, strategy);
  if (plan.conversion) strategy.tile.most = std::min(strategy.tile.most, kMostConvertedElements);
  return strategy;
}

}  // namespace restride::cpu
