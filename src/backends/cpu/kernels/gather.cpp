// Short runs of an odd size that lie end to end in the destination. Each is moved as the next
// power of two, in destination order, so the next run overwrites the excess: one load and one store
// for a 9-byte run. Only the last is moved exactly. Needs no particular instruction set.
#include <bit>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/kernels/move_bytes.hpp"

namespace restride::cpu {
namespace {

// With fewer runs in a row, the exact move of the last one costs what the others save.
constexpr int64_t kLeastRuns = 8;

struct GatherJob {
  int64_t bytes;
  std::vector<int32_t> sources;
  Loop repeat;
};

template <int64_t kWidth>
void gather(const GatherJob& job, const std::byte* src, std::byte* dst) {
  constexpr int64_t kHalf = kWidth / 2;
  const int64_t bytes = job.bytes;
  const Loop repeat = job.repeat;
  const int32_t* const first = job.sources.data();
  const int32_t* const last = first + job.sources.size() - 1;
  for (int64_t r = 0; r < repeat.extent; ++r) {
    const std::byte* from = src + r * repeat.src_stride;
    std::byte* to = dst + r * repeat.dst_stride;
    const int32_t* at = first;
    for (; last - at >= 4; at += 4) {
      for (int i = 0; i < 4; ++i, to += bytes) move_bytes<kWidth>(from + at[i], to);
    }
    for (; at < last; ++at, to += bytes) move_bytes<kWidth>(from + *at, to);
    move_bytes<kHalf>(from + *last, to);
    move_bytes<kHalf>(from + *last + bytes - kHalf, to + bytes - kHalf);
  }
}

Routine<GatherJob> gather_routine(int64_t bytes) {
  if (bytes <= 4) return gather<4>;
  if (bytes <= 8) return gather<8>;
  return bytes <= 16 ? gather<16> : gather<32>;
}

}  // namespace

Mover match_gather(Nest nest) {
  const int64_t bytes = nest.element_bytes;
  if (bytes > kShortRunBytes || std::has_single_bit(static_cast<uint64_t>(bytes))) return {};
  std::vector<int64_t> sources{0};
  while (const auto loop = take_loop(nest, &Loop::dst_stride, bytes * std::ssize(sources))) {
    // With rising addresses, the excess that is read ends before the last run does.
    if (loop->src_stride < bytes) return {};
    extend_offsets(sources, loop->extent, loop->src_stride);
  }
  if (std::ssize(sources) < kLeastRuns || sources.back() > INT32_MAX) return {};
  GatherJob job{bytes, {sources.begin(), sources.end()}, {}};
  return make_mover(gather_routine(bytes), std::move(job), std::move(nest));
}

}  // namespace restride::cpu
