// Interleaves 2 or 4 rows into one, or the reverse, in registers. An item is 16 bytes of the woven
// row and a half or a quarter of that in each plain row, so every access of a warp is dense.
#pragma once

#include <optional>

#include "backends/cuda/general.cuh"
#include "backends/cuda/tile.cuh"

namespace restride::cuda {

// Plain rows shorter than a cache line are better off in a tile.
inline constexpr int64_t kShortestPlainRow = 128;

template <class T, int kRows>
struct Weave {
  static constexpr int kLength = kWidestAccess / sizeof(T) / kRows;
  using Woven = Pack<T, kRows * kLength>;
  using Plain = Pack<T, kLength>;
  using Rows = Pack<Plain, kRows>;
};

template <class T, int kRows>
RESTRIDE_KERNEL(kBatchThreads)
void interleave_rows(const Ends ends, const __grid_constant__ Walk<uint32_t> walk,
                     const int64_t row_stride) {
  using W = Weave<T, kRows>;
  using Raw = Word<sizeof(typename W::Plain)>;
  const auto read = [&](const Place& place) {
    Pack<Raw, kRows> rows;
    RESTRIDE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      rows.at[row] = load<Raw>(ends.src + place.src + row * row_stride);
    }
    return rows;
  };
  move_batch(walk, read, [&](const Place& place, const Pack<Raw, kRows>& raw) {
    const auto rows = bit_cast<typename W::Rows>(raw);
    typename W::Woven woven;
    RESTRIDE_UNROLL
    for (int i = 0; i < kRows * W::kLength; ++i) woven.at[i] = rows.at[i % kRows].at[i / kRows];
    store_as(ends.dst + place.dst, woven);
  });
}

template <class T, int kRows>
RESTRIDE_KERNEL(kBatchThreads)
void deinterleave_rows(const Ends ends, const __grid_constant__ Walk<uint32_t> walk,
                       const int64_t row_stride) {
  using W = Weave<T, kRows>;
  const auto read = [&](const Place& place) { return load<uint4>(ends.src + place.src); };
  move_batch(walk, read, [&](const Place& place, const uint4& raw) {
    const auto woven = bit_cast<typename W::Woven>(raw);
    RESTRIDE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      typename W::Plain plain;
      RESTRIDE_UNROLL
      for (int i = 0; i < W::kLength; ++i) plain.at[i] = woven.at[i * kRows + row];
      store_as(ends.dst + place.dst + row * row_stride, plain);
    }
  });
}

using WeaveKernel = void (*)(Ends, Walk<uint32_t>, int64_t);

// Null if there is none for these sizes.
template <int kRows>
WeaveKernel weave_kernel(bool interleaves, int64_t element_bytes) {
  if (element_bytes != alignment_of(element_bytes)) return nullptr;
  return with_word(static_cast<int>(element_bytes), [&]<class T>(T /*word*/) -> WeaveKernel {
    if constexpr (sizeof(T) * kRows <= kWidestAccess) {
      return interleaves ? interleave_rows<T, kRows> : deinterleave_rows<T, kRows>;
    } else {
      return nullptr;
    }
  });
}

struct WeaveLaunch {
  WeaveKernel kernel;
  Nest items;
  int64_t row_stride;
  int plain_bytes;  // Of one access to a plain row.
};

inline std::optional<WeaveLaunch> plan_weave(const CopyPlan& plan, bool interleaves) {
  const auto woven = interleaves ? &Loop::dst_stride : &Loop::src_stride;
  const auto plain = interleaves ? &Loop::src_stride : &Loop::dst_stride;
  const int64_t element = plan.element_bytes;
  const Nest nest(plan);
  const Loop* across = std::find_if(nest.begin(), nest.end(),
                                    [&](const Loop& loop) { return loop.*woven == element; });
  if (across == nest.end() || (across->extent != 2 && across->extent != 4)) return {};
  const Loop* along = std::find_if(nest.begin(), nest.end(), [&](const Loop& loop) {
    return loop.*plain == element && loop.*woven == element * across->extent;
  });
  if (along == nest.end() || along->extent * element < kShortestPlainRow) return {};

  const int plain_bytes = kWidestAccess / static_cast<int>(across->extent);
  const int64_t row_bytes = along->extent * element;
  WeaveLaunch weave{(across->extent == 2 ? weave_kernel<2> : weave_kernel<4>)(interleaves, element),
                    {},
                    across->*plain,
                    plain_bytes};
  Loop item{row_bytes / plain_bytes};
  item.*woven = kWidestAccess;
  item.*plain = plain_bytes;
  weave.items.add(item);
  for (const Loop& loop : nest) {
    if (&loop != across && &loop != along) weave.items.add(loop);
  }
  const int plain_alignment =
      std::min(weave.items.alignment(plain), alignment_of(row_bytes | weave.row_stride));
  if (weave.kernel == nullptr || plain_alignment < plain_bytes ||
      weave.items.alignment(woven) < kWidestAccess || weave.items.count() > kMaxNarrowCount) {
    return {};
  }
  return weave;
}

template <bool kInterleaves>
CopyFunction prepare_weave(const CopyPlan& plan, const Device& gpu) {
  if (plan.conversion || !plan.fill.empty()) return {};
  const std::optional<WeaveLaunch> planned = plan_weave(plan, kInterleaves);
  if (!planned) return {};
  return [&plan, weave = *planned, device = index_of(gpu)](const KernelArgs& args) {
    const Ends ends = Ends::of(args);
    const Queue queue{device, args.stream};
    if (alignment_of(kInterleaves ? ends.dst : ends.src) < kWidestAccess ||
        ends.alignment() < weave.plain_bytes) {
      return plan_and_launch_tiles(plan, ends, queue);
    }
    launch(weave.kernel, batch_grid(weave.items), queue, ends, Walk<uint32_t>::of(weave.items),
           weave.row_stride);
  };
}

}  // namespace restride::cuda
