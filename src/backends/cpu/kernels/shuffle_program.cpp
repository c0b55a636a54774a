#include "backends/cpu/kernels/shuffle_program.hpp"

#include <algorithm>
#include <cstring>

namespace restride::cpu {
namespace {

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

// Covers the sixteen wanted source bytes with windows, from the lowest up.
bool pick_windows(const int64_t* wanted, const std::vector<Span>& spans, ShuffleChunk& chunk) {
  std::memset(chunk.picks, ShuffleChunk::kSkip, sizeof chunk.picks);
  for (int64_t covered = INT64_MIN;; ++chunk.window_count) {
    int64_t lowest = INT64_MAX;
    for (int i = 0; i < kLaneBytes; ++i) {
      if (wanted[i] >= covered) lowest = std::min(lowest, wanted[i]);
    }
    if (lowest == INT64_MAX) return true;
    const Span span =
        *std::partition_point(spans.begin(), spans.end(), [&](Span s) { return s.end <= lowest; });
    const int64_t window = std::min(lowest, span.end - kLaneBytes);
    if (window < span.begin || chunk.window_count == ShuffleChunk::kMaxWindows) return false;
    covered = window + kLaneBytes;
    chunk.windows[chunk.window_count] = window;
    for (int i = 0; i < kLaneBytes; ++i) {
      if (wanted[i] < lowest || wanted[i] >= covered) continue;
      chunk.picks[chunk.window_count][i] = static_cast<uint8_t>(wanted[i] - window);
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
    if (!pick_windows(sources.data() + start, spans, chunk)) return false;
  }
  return true;
}

}  // namespace

std::vector<ShuffleChunk> make_shuffle_program(const Nest& period) {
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

}  // namespace restride::cpu
