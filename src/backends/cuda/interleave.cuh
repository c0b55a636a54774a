// Interleaves 2 or 4 rows into one, or the reverse, in registers. An item is 16 bytes of the
// interleaved row, and a half or a quarter of that in each planar row, so every access of a warp is
// dense.
#pragma once

#include <optional>

#include "backends/cuda/general.cuh"
#include "backends/cuda/tile.cuh"

namespace restride::cuda {

// Planar rows shorter than a cache line are better off in a tile.
inline constexpr int64_t kShortestPlanarRow = 128;

template <class T, int kRows>
struct ItemTypes {
  static constexpr int kLength = kWidestAccess / sizeof(T) / kRows;
  using Interleaved = Pack<T, kRows * kLength>;
  using Planar = Pack<T, kLength>;
  using Rows = Pack<Planar, kRows>;
};

template <class T, int kRows>
RESTRIDE_KERNEL(kBatchThreads)
void interleave_rows(const Pointers pointers, const __grid_constant__ Walk<uint32_t> walk,
                     const int64_t row_stride) {
  using Types = ItemTypes<T, kRows>;
  using Raw = Word<sizeof(typename Types::Planar)>;
  const auto read = [&](const Place& place) {
    Pack<Raw, kRows> rows;
    RESTRIDE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      rows.at[row] = load<Raw>(pointers.src + place.src + row * row_stride);
    }
    return rows;
  };
  move_batch(walk, read, [&](const Place& place, const Pack<Raw, kRows>& raw) {
    const auto rows = bit_cast<typename Types::Rows>(raw);
    typename Types::Interleaved interleaved;
    RESTRIDE_UNROLL
    for (int i = 0; i < kRows * Types::kLength; ++i)
      interleaved.at[i] = rows.at[i % kRows].at[i / kRows];
    store_as(pointers.dst + place.dst, interleaved);
  });
}

template <class T, int kRows>
RESTRIDE_KERNEL(kBatchThreads)
void deinterleave_rows(const Pointers pointers, const __grid_constant__ Walk<uint32_t> walk,
                       const int64_t row_stride) {
  using Types = ItemTypes<T, kRows>;
  const auto read = [&](const Place& place) { return load<uint4>(pointers.src + place.src); };
  move_batch(walk, read, [&](const Place& place, const uint4& raw) {
    const auto interleaved = bit_cast<typename Types::Interleaved>(raw);
    RESTRIDE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      typename Types::Planar planar;
      RESTRIDE_UNROLL
      for (int i = 0; i < Types::kLength; ++i) planar.at[i] = interleaved.at[i * kRows + row];
      store_as(pointers.dst + place.dst + row * row_stride, planar);
    }
  });
}

using InterleaveKernel = void (*)(Pointers, Walk<uint32_t>, int64_t);

// Null if there is none for these sizes.
template <int kRows>
InterleaveKernel interleave_kernel(bool interleaves, int64_t element_bytes) {
  if (element_bytes != alignment_of(element_bytes)) return nullptr;
  return with_word(static_cast<int>(element_bytes), [&]<class T>(T /*word*/) -> InterleaveKernel {
    if constexpr (sizeof(T) * kRows <= kWidestAccess) {
      return interleaves ? interleave_rows<T, kRows> : deinterleave_rows<T, kRows>;
    } else {
      return nullptr;
    }
  });
}

struct InterleaveLaunch {
  InterleaveKernel kernel;
  Nest items;
  int64_t row_stride;
  int planar_bytes;  // Of one access to a planar row.
};

inline std::optional<InterleaveLaunch> plan_interleave(const CopyPlan& plan, bool interleaves) {
  const auto interleaved = interleaves ? &Loop::dst_stride : &Loop::src_stride;
  const auto planar = interleaves ? &Loop::src_stride : &Loop::dst_stride;
  const int64_t element = plan.element_bytes;
  const Nest nest(plan);
  const Loop* across = std::find_if(nest.begin(), nest.end(),
                                    [&](const Loop& loop) { return loop.*interleaved == element; });
  if (across == nest.end() || (across->extent != 2 && across->extent != 4)) return {};
  const Loop* along = std::find_if(nest.begin(), nest.end(), [&](const Loop& loop) {
    return loop.*planar == element && loop.*interleaved == element * across->extent;
  });
  if (along == nest.end() || along->extent * element < kShortestPlanarRow) return {};

  const int planar_bytes = kWidestAccess / static_cast<int>(across->extent);
  const int64_t row_bytes = along->extent * element;
  InterleaveLaunch interleave{
      (across->extent == 2 ? interleave_kernel<2> : interleave_kernel<4>)(interleaves, element),
      {},
      across->*planar,
      planar_bytes};
  Loop item{row_bytes / planar_bytes};
  item.*interleaved = kWidestAccess;
  item.*planar = planar_bytes;
  interleave.items.add(item);
  for (const Loop& loop : nest) {
    if (&loop != across && &loop != along) interleave.items.add(loop);
  }
  const int planar_alignment =
      std::min(interleave.items.alignment(planar), alignment_of(row_bytes | interleave.row_stride));
  if (interleave.kernel == nullptr || planar_alignment < planar_bytes ||
      interleave.items.alignment(interleaved) < kWidestAccess ||
      interleave.items.count() > kMaxNarrowCount) {
    return {};
  }
  return interleave;
}

template <bool kInterleaves>
CopyFunction prepare_interleave(const CopyPlan& plan, const Device& gpu) {
  if (plan.conversion || !plan.fill.empty()) return {};
  const std::optional<InterleaveLaunch> planned = plan_interleave(plan, kInterleaves);
  if (!planned) return {};
  return [&plan, interleave = *planned, device = index_of(gpu)](const KernelArgs& args) {
    const Pointers pointers = Pointers::of(args);
    const Queue queue{device, args.stream};
    if (alignment_of(kInterleaves ? pointers.dst : pointers.src) < kWidestAccess ||
        pointers.alignment() < interleave.planar_bytes) {
      return plan_and_launch_tiles(plan, pointers, queue);
    }
    launch(interleave.kernel, batch_grid(interleave.items), queue, pointers,
           Walk<uint32_t>::of(interleave.items), interleave.row_stride);
  };
}

}  // namespace restride::cuda
