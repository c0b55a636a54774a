// A small permutation, repeated. Its period is the smallest part of the tile that has 16 contiguous
// bytes on each side. The period's byte shuffles are worked out while planning, so odd pixels and
// reversed axes need no code of their own.
#include <algorithm>
#include <cstring>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/machine.hpp"
#include "base/arithmetic.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

// Each chunk must go through enough repeats to pay for loading its table.
constexpr int64_t kMinRepeats = 4;
constexpr int64_t kMaxPeriodBytes = 2048;

// A load may cover a gap this small between source bytes, since no page or allocation ends in one.
constexpr int64_t kReadableGap = 16;

// How much of each of the tile's loops the period covers.
using Period = std::vector<int64_t>;

// How many pieces of `bytes` fill chunks of 16 bytes best. There are `extent` pieces in all.
int64_t pieces_for_chunks(int64_t bytes, int64_t extent) {
  constexpr int64_t kLongestRun = 8 * kLaneBytes;
  const auto chunks = [&](int64_t pieces) {
    // Each chunk costs a few repeats' worth to set up.
    return ceil_div(pieces * bytes, kLaneBytes) * (ceil_div(extent, pieces) + 2);
  };
  int64_t best = std::min(extent, ceil_div(kLaneBytes, bytes));
  int64_t fewest = chunks(best);
  for (int64_t pieces = best + 1; pieces <= extent && pieces * bytes <= kLongestRun; ++pieces) {
    const int64_t count = chunks(pieces);
    if (count < fewest) best = pieces;
    fewest = std::min(fewest, count);
  }
  return best;
}

// These two lengthen the period until it has 16 bytes on their side, and return whether it can.
bool cover_dst_run(const CopyPlan& tile, Period& period) {
  int64_t run = tile.element_bytes;
  // A run that fills its chunks badly goes on into the next loop, if it can.
  const auto is_ragged = [&] { return 4 * run < 3 * round_up(run, kLaneBytes); };
  for (size_t i = tile.loops.size(); i-- > 0 && (run < kLaneBytes || is_ragged());) {
    if (tile.loops[i].dst_stride != run) break;
    period[i] = pieces_for_chunks(run, tile.loops[i].extent);
    run *= period[i];
  }
  return run >= kLaneBytes;
}

bool cover_src_span(const CopyPlan& tile, Period& period) {
  int64_t span = tile.element_bytes;
  for (int64_t previous = 0; span < kLaneBytes;) {
    size_t next = 0;
    int64_t stride = kInt64Max;
    for (size_t i = 0; i < tile.loops.size(); ++i) {
      const int64_t candidate = std::abs(tile.loops[i].src_stride);
      if (candidate > previous && candidate < stride)
        std::tie(next, stride) = std::pair(i, candidate);
    }
    if (stride > span + kReadableGap) return false;
    const int64_t wanted = 1 + ceil_div(kLaneBytes - span, stride);
    period[next] = std::max(period[next], std::min(wanted, tile.loops[next].extent));
    span += (period[next] - 1) * stride;
    previous = stride;
  }
  return true;
}

struct Span {
  int64_t begin;
  int64_t end;
};

// The stretches of source memory that may be read, in rising order.
std::vector<Span> readable_spans(const std::vector<Offsets>& elements, int64_t element_bytes) {
  std::vector<int64_t> starts;
  starts.reserve(elements.size());
  for (const Offsets element : elements) starts.push_back(element.src);
  std::sort(starts.begin(), starts.end());
  std::vector<Span> spans;
  for (const int64_t start : starts) {
    if (spans.empty() || start > spans.back().end + kReadableGap) spans.push_back({start, start});
    spans.back().end = start + element_bytes;
  }
  return spans;
}

// Covers the sixteen wanted source bytes with loads, from the lowest up.
bool pick_loads(const int64_t* wanted, const std::vector<Span>& spans, ShuffleChunk& chunk) {
  std::memset(chunk.picks, ShuffleChunk::kSkip, sizeof chunk.picks);
  for (int64_t covered = INT64_MIN;; ++chunk.load_count) {
    int64_t lowest = INT64_MAX;
    for (int i = 0; i < kLaneBytes; ++i) {
      if (wanted[i] >= covered) lowest = std::min(lowest, wanted[i]);
    }
    if (lowest == INT64_MAX) return true;
    const Span span =
        *std::partition_point(spans.begin(), spans.end(), [&](Span s) { return s.end <= lowest; });
    const int64_t load = std::min(lowest, span.end - kLaneBytes);
    if (load < span.begin || chunk.load_count == ShuffleChunk::kMaxLoads) return false;
    covered = load + kLaneBytes;
    chunk.loads[chunk.load_count] = load;
    for (int i = 0; i < kLaneBytes; ++i) {
      if (wanted[i] < lowest || wanted[i] >= covered) continue;
      chunk.picks[chunk.load_count][i] = static_cast<uint8_t>(wanted[i] - load);
    }
  }
}

// Cuts one contiguous destination run into chunks, the last overlapping the one before.
bool add_run(int64_t dst, const std::vector<int64_t>& sources, const std::vector<Span>& spans,
             std::vector<ShuffleChunk>& chunks) {
  const auto size = std::ssize(sources);
  if (size < kLaneBytes) return false;
  for (int64_t at = 0; at < size; at += kLaneBytes) {
    const int64_t start = std::min(at, size - kLaneBytes);
    ShuffleChunk& chunk = chunks.emplace_back();
    chunk.dst = dst + start;
    if (!pick_loads(sources.data() + start, spans, chunk)) return false;
  }
  return true;
}

// Turns a small copy into byte shuffles. The result is empty if a destination run or a source span
// is under 16 bytes, or if a chunk needs too many loads.
std::vector<ShuffleChunk> make_shuffle_program(const CopyPlan& period) {
  const int64_t bytes = period.element_bytes;
  const std::vector<Offsets> elements = all_offsets(period);
  const std::vector<Span> spans = readable_spans(elements, bytes);
  std::vector<ShuffleChunk> chunks;
  std::vector<int64_t> sources;  // Of each byte of the destination run so far.
  for (size_t i = 0; i < elements.size(); ++i) {
    for (int64_t byte = 0; byte < bytes; ++byte) sources.push_back(elements[i].src + byte);
    const int64_t end = elements[i].dst + bytes;
    if (i + 1 < elements.size() && elements[i + 1].dst == end) continue;
    if (!add_run(end - std::ssize(sources), sources, spans, chunks)) return {};
    sources.clear();
  }
  return chunks;
}

// Whether the shuffles need fewer loads and stores than moving the period's elements one by one.
// They must save an eighth, which is about what the shuffle instructions cost.
bool pays(const std::vector<ShuffleChunk>& chunks, const CopyPlan& period) {
  int64_t accesses = 0;
  for (const ShuffleChunk& chunk : chunks) accesses += chunk.load_count + 1;
  return !chunks.empty() && 8 * accesses < 7 * 2 * element_count(period);
}

// The loops over periods. Where the period does not divide a loop, a further part covers the end of
// that loop, and overlaps the period before it.
std::vector<CopyPlan> repeats_of(CopyPlan tile, const Period& period) {
  const Loops loops = tile.loops;
  std::vector<CopyPlan> parts;
  parts.push_back(std::move(tile));
  for (size_t i = 0; i < period.size(); ++i) {
    const Loop loop = loops[i];
    for (size_t count = parts.size(), p = 0; p < count; ++p) {
      parts[p].loops[i] = {loop.extent / period[i], loop.src_stride * period[i],
                           loop.dst_stride * period[i], 0};
      if (loop.extent % period[i] == 0) continue;
      CopyPlan end = parts[p];
      end.loops[i].extent = 1;
      end.src_offset += (loop.extent - period[i]) * loop.src_stride;
      end.dst_offset += (loop.extent - period[i]) * loop.dst_stride;
      parts.push_back(std::move(end));
    }
  }
  for (CopyPlan& part : parts)
    std::erase_if(part.loops, [](const Loop& l) { return l.extent == 1; });
  return parts;
}

}  // namespace

TileFunction match_shuffle(CopyPlan& tile) {
  const Simd* simd = machine().simd;
  if (simd == nullptr || tile.element_bytes >= kLaneBytes) return {};
  Period extents(tile.loops.size(), 1);
  if (!cover_dst_run(tile, extents) || !cover_src_span(tile, extents)) return {};
  Loops loops = tile.loops;
  for (size_t i = 0; i < loops.size(); ++i) loops[i].extent = extents[i];
  const CopyPlan period = plain_copy(tile.element_bytes, std::move(loops));
  const int64_t size = element_count(period) * period.element_bytes;
  if (size > kMaxPeriodBytes || size * kMinRepeats > element_count(tile) * tile.element_bytes) {
    return {};
  }
  const ShuffleJob job{make_shuffle_program(period), {}};
  if (!pays(job.chunks, period)) return {};
  std::vector<TileFunction> parts;
  for (CopyPlan& part : repeats_of(std::move(tile), extents)) {
    parts.push_back(make_tile_function(simd->shuffle, job, part));
  }
  return [functions = std::move(parts)](const std::byte* src, std::byte* dst) {
    for (const TileFunction& function : functions) function(src, dst);
  };
}

}  // namespace restride::cpu
