// A small permutation, repeated. The period is the least box of loops with 16 contiguous bytes on
// each side. Its byte shuffles are worked out once, so odd pixels and reversed axes need no code.
#include <algorithm>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/kernels/shuffle_program.hpp"
#include "backends/cpu/machine.hpp"
#include "base/arithmetic.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

// Each chunk must go through enough repeats to pay for loading its table.
constexpr int64_t kMinRepeats = 4;
constexpr int64_t kMaxPeriodBytes = 2048;

// How many steps of `bytes` to take, of at most `extent`, so that they fill chunks well.
int64_t steps_for_chunks(int64_t bytes, int64_t extent) {
  constexpr int64_t kLongestRun = 8 * kLaneBytes;
  const auto chunks = [&](int64_t steps) {
    // Each chunk costs a few repeats' worth to set up.
    return ceil_div(steps * bytes, kLaneBytes) * (ceil_div(extent, steps) + 2);
  };
  int64_t best = std::min(extent, ceil_div(kLaneBytes, bytes));
  for (int64_t steps = best + 1; steps <= extent && steps * bytes <= kLongestRun; ++steps) {
    if (chunks(steps) < chunks(best)) best = steps;
  }
  return best;
}

bool cover_dst_run(const Nest& nest, Extents& period) {
  int64_t run = nest.element_bytes;
  // A run that fills its chunks badly goes on into the next loop, if it can.
  const auto is_ragged = [&] { return 4 * run < 3 * round_up(run, kLaneBytes); };
  for (size_t i = nest.loops.size(); i-- > 0 && (run < kLaneBytes || is_ragged());) {
    if (nest.loops[i].dst_stride != run) break;
    period[i] = steps_for_chunks(run, nest.loops[i].extent);
    run *= period[i];
  }
  return run >= kLaneBytes;
}

bool cover_src_span(const Nest& nest, Extents& period) {
  int64_t span = nest.element_bytes;
  for (int64_t previous = 0; span < kLaneBytes;) {
    size_t next = 0;
    int64_t stride = kInt64Max;
    for (size_t i = 0; i < nest.loops.size(); ++i) {
      const int64_t candidate = std::abs(nest.loops[i].src_stride);
      if (candidate > previous && candidate < stride)
        std::tie(next, stride) = std::pair(i, candidate);
    }
    if (stride > span + kReadableGap) return false;
    const int64_t wanted = 1 + ceil_div(kLaneBytes - span, stride);
    period[next] = std::max(period[next], std::min(wanted, nest.loops[next].extent));
    span += (period[next] - 1) * stride;
    previous = stride;
  }
  return true;
}

// Whether the shuffles beat moving the period's elements one by one, counting loads and stores,
// by an eighth that the shuffles themselves cost.
bool pays(const std::vector<ShuffleChunk>& chunks, const Nest& period) {
  int64_t accesses = 0;
  for (const ShuffleChunk& chunk : chunks) accesses += chunk.window_count + 1;
  return !chunks.empty() && 8 * accesses < 7 * 2 * element_count(period);
}

// The loops over periods. Where a period does not divide a loop, one more overlaps its end.
std::vector<Nest> repeats_of(Nest nest, const Extents& period) {
  const std::vector<Loop> loops = nest.loops;
  std::vector<Nest> parts;
  parts.push_back(std::move(nest));
  for (size_t i = 0; i < period.size(); ++i) {
    const Loop loop = loops[i];
    for (size_t count = parts.size(), p = 0; p < count; ++p) {
      parts[p].loops[i] = {loop.extent / period[i], loop.src_stride * period[i],
                           loop.dst_stride * period[i], 0};
      if (loop.extent % period[i] == 0) continue;
      Nest end = parts[p];
      end.loops[i].extent = 1;
      end.src_offset += (loop.extent - period[i]) * loop.src_stride;
      end.dst_offset += (loop.extent - period[i]) * loop.dst_stride;
      parts.push_back(std::move(end));
    }
  }
  for (Nest& part : parts) std::erase_if(part.loops, [](const Loop& l) { return l.extent == 1; });
  return parts;
}

}  // namespace

Mover match_shuffle(Nest nest) {
  const Simd* simd = machine().simd;
  if (simd == nullptr || nest.element_bytes >= kLaneBytes) return {};
  Extents extents(nest.loops.size(), 1);
  if (!cover_dst_run(nest, extents) || !cover_src_span(nest, extents)) return {};
  std::vector<Loop> loops = nest.loops;
  for (size_t i = 0; i < loops.size(); ++i) loops[i].extent = extents[i];
  const Nest period = make_nest(nest.element_bytes, std::move(loops));
  const int64_t size = element_count(period) * period.element_bytes;
  if (size > kMaxPeriodBytes || size * kMinRepeats > element_count(nest) * nest.element_bytes) {
    return {};
  }
  const ShuffleJob job{make_shuffle_program(period), {}};
  if (!pays(job.chunks, period)) return {};
  std::vector<Mover> parts;
  for (Nest& part : repeats_of(std::move(nest), extents)) {
    parts.push_back(make_mover(simd->shuffle, job, std::move(part)));
  }
  return [movers = std::move(parts)](const std::byte* src, std::byte* dst) {
    for (const Mover& mover : movers) mover(src, dst);
  };
}

}  // namespace restride::cpu
