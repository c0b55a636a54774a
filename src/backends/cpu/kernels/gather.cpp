// Short runs of an odd size that lie end to end in the destination. Each is moved as the next
// power of two, in destination order, so the next run overwrites the excess: one load and one store
// for a 9-byte run. Only the last is moved exactly. Needs no particular instruction set.
#include <bit>

#include "backends/cpu/kernels/kernels.hpp"

namespace restride::cpu {
namespace {

// With fewer runs in a row, the exact move of the last one costs what the others save.
constexpr int64_t kLeastRuns = 8;
constexpr int64_t kEnoughRuns = 32;

// Where the runs of one stretch of the destination come from: evenly spaced, or listed.
struct Spaced {
  int64_t stride;
  Spaced view() const { return *this; }
  int64_t operator[](int64_t run) const { return run * stride; }
};

struct Listed {
  std::vector<int32_t> offsets;
  const int32_t* view() const { return offsets.data(); }
};

template <class Sources>
struct GatherJob {
  int64_t bytes;
  int64_t count;
  Sources sources;
  Loop repeat;
};

template <int64_t kWidth, class Sources>
void gather(const GatherJob<Sources>& job, const std::byte* src, std::byte* dst) {
  constexpr int64_t kHalf = kWidth / 2;
  const int64_t bytes = job.bytes;
  const int64_t last = job.count - 1;
  const auto sources = job.sources.view();
  const Loop repeat = job.repeat;
  for (int64_t r = 0; r < repeat.extent; ++r) {
    const std::byte* from = src + r * repeat.src_stride;
    std::byte* to = dst + r * repeat.dst_stride;
    int64_t i = 0;
    for (; i + 4 <= last; i += 4, to += 4 * bytes) {
      for (int j = 0; j < 4; ++j) move_bytes<kWidth>(from + sources[i + j], to + j * bytes);
    }
    for (; i < last; ++i, to += bytes) move_bytes<kWidth>(from + sources[i], to);
    move_bytes<kHalf>(from + sources[last], to);
    move_bytes<kHalf>(from + sources[last] + bytes - kHalf, to + bytes - kHalf);
  }
}

template <class Sources>
TileFunction gather_function(int64_t count, Sources sources, CopyPlan& tile) {
  const int64_t bytes = tile.element_bytes;
  Routine<GatherJob<Sources>> routine = gather<32, Sources>;
  if (bytes <= 16) routine = gather<16, Sources>;
  if (bytes <= 8) routine = gather<8, Sources>;
  if (bytes <= 4) routine = gather<4, Sources>;
  return make_tile_function(routine, {bytes, count, std::move(sources), {}}, tile);
}

}  // namespace

TileFunction match_gather(CopyPlan& tile) {
  const int64_t bytes = tile.element_bytes;
  if (bytes > kShortRunBytes || std::has_single_bit(static_cast<uint64_t>(bytes))) return {};
  std::vector<int64_t> sources{0};
  while (const auto loop = take_loop(tile, &Loop::dst_stride, bytes * std::ssize(sources))) {
    // With rising addresses, the excess that is read ends before the last run does.
    if (loop->src_stride < bytes) return {};
    if (sources.size() == 1 && loop->extent >= kEnoughRuns) {
      return gather_function(loop->extent, Spaced{loop->src_stride}, tile);
    }
    extend_offsets(sources, loop->extent, loop->src_stride);
  }
  if (std::ssize(sources) < kLeastRuns || sources.back() > INT32_MAX) return {};
  return gather_function(std::ssize(sources), Listed{{sources.begin(), sources.end()}}, tile);
}

}  // namespace restride::cpu
