// Short runs of any size and stride: one move of a fixed size, or two that overlap, so a 9-byte
// run costs two 8-byte moves and touches nothing beyond itself. Needs no particular instruction
// set.
#include "backends/cpu/kernels/kernels.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

// Walking loops costs more than reading a list of offsets, but a long list is slow to build.
constexpr int64_t kTinyElements = 64;

template <int64_t kWidth, bool kExact>
struct Move {
  static void run(const std::byte* src, std::byte* dst, int64_t bytes) {
    move_bytes<kWidth>(src, dst);
    if constexpr (!kExact) move_bytes<kWidth>(src + bytes - kWidth, dst + bytes - kWidth);
  }
};

// Calls `make` with the Move for runs of this size.
template <int64_t kWidth = 1, class Make>
TileFunction with_move(int64_t bytes, const Make& make) {
  if (bytes == kWidth) return make(Move<kWidth, true>());
  if constexpr (kWidth == kShortRunBytes) {
    return {};
  } else {
    if constexpr (kWidth > 1) {
      if (bytes < 2 * kWidth) return make(Move<kWidth, false>());
    }
    return with_move<2 * kWidth>(bytes, make);
  }
}

template <class Move>
void copy_short_runs(const RunsJob& shared, const std::byte* src, std::byte* dst) {
  const RunsJob job = shared;  // Byte stores could alias `shared`, and force reloads.
  const int64_t src_stride = job.inner.src_stride;
  const int64_t dst_stride = job.inner.dst_stride;
  for (int64_t r = 0; r < job.repeat.extent; ++r) {
    const std::byte* from = src + r * job.repeat.src_stride;
    std::byte* to = dst + r * job.repeat.dst_stride;
    int64_t i = 0;
    for (; i + 4 <= job.inner.extent; i += 4) {
      for (int64_t j = 0; j < 4; ++j) {
        Move::run(from + (i + j) * src_stride, to + (i + j) * dst_stride, job.bytes);
      }
    }
    for (; i < job.inner.extent; ++i)
      Move::run(from + i * src_stride, to + i * dst_stride, job.bytes);
  }
}

}  // namespace

TileFunction match_short_runs(CopyPlan& tile) {
  return with_move(tile.element_bytes, [&]<class Move>(Move) {
    const RunsJob job{tile.element_bytes, take_repeat(tile), {}};
    return make_tile_function(copy_short_runs<Move>, job, tile);
  });
}

TileFunction match_tiny(CopyPlan& tile) {
  if (element_count(tile) > kTinyElements) return {};
  return with_move(tile.element_bytes, [&]<class Move>(Move) -> TileFunction {
    return [list = all_offsets(tile), size = tile.element_bytes](const std::byte* src,
                                                                 std::byte* dst) {
      const int64_t bytes = size;
      const Offsets* at = list.data();
      const Offsets* const end = at + list.size();
      for (; end - at >= 4; at += 4) {
        for (int i = 0; i < 4; ++i) Move::run(src + at[i].src, dst + at[i].dst, bytes);
      }
      for (; at != end; ++at) Move::run(src + at->src, dst + at->dst, bytes);
    };
  });
}

}  // namespace restride::cpu
