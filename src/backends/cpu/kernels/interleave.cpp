// A few rows on one side, and pixels with one element of each on the other. The rows may come
// from several short loops, and lie anywhere.
#include <bit>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/machine.hpp"

namespace restride::cpu {
namespace {

// Takes the loops within a pixel, and then the one that steps along both the pixels and the rows.
std::optional<InterleaveJob> take_rows(Nest& nest, Side pixel_side, Side row_side) {
  if (machine().simd == nullptr || !has_vector_elements(nest)) return std::nullopt;
  const int64_t bytes = nest.element_bytes;
  InterleaveJob job{};
  job.rows = {0};
  while (const auto loop = take_loop(nest, pixel_side, bytes * std::ssize(job.rows))) {
    if (*loop.*row_side == bytes) {
      job.width = loop->extent;
      if (job.rows.size() < 2 || job.width * bytes < kLaneBytes) break;
      return job;
    }
    if (loop->extent > kLaneBytes / std::ssize(job.rows)) break;
    extend_offsets(job.rows, loop->extent, *loop.*row_side);
  }
  return std::nullopt;
}

// A lane holds whole pixels, each padded to a power of two. Calls visit(padded, packed) with both
// places of each of their bytes, and returns how many there are.
template <class Visit>
int64_t for_each_byte(int64_t pixel_bytes, const Visit& visit) {
  const auto padded_bytes = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(pixel_bytes)));
  int64_t packed = 0;
  for (int64_t padded = 0; padded < kLaneBytes; ++padded) {
    if (padded % padded_bytes < pixel_bytes) visit(padded, packed++);
  }
  return packed;
}

void set_packing_shuffles(InterleaveJob& job, int64_t pixel_bytes) {
  const int64_t used = for_each_byte(pixel_bytes, [&](int64_t padded, int64_t packed) {
    job.shuffle[packed] = static_cast<uint8_t>(padded);
  });
  constexpr int64_t kHalf = kLaneBytes / 2;
  for (int64_t i = 0; i < kHalf; ++i) {
    job.last_shuffle[i] = job.shuffle[i];
    job.last_shuffle[kHalf + i] = job.shuffle[used - kHalf + i];
  }
}

void set_spreading_shuffles(InterleaveJob& job, int64_t pixel_bytes) {
  const int64_t used = for_each_byte(pixel_bytes, [&](int64_t padded, int64_t packed) {
    job.shuffle[padded] = static_cast<uint8_t>(packed);
  });
  for (int64_t i = 0; i < kLaneBytes; ++i) {
    job.last_shuffle[i] = static_cast<uint8_t>(job.shuffle[i] + kLaneBytes - used);
  }
}

}  // namespace

Mover match_interleave(Nest nest) {
  std::optional<InterleaveJob> job = take_rows(nest, &Loop::dst_stride, &Loop::src_stride);
  if (!job) return {};
  const auto routine = machine().simd->interleave(nest.element_bytes, std::ssize(job->rows));
  if (routine == nullptr) return {};
  set_packing_shuffles(*job, nest.element_bytes * std::ssize(job->rows));
  return make_mover(routine, std::move(*job), std::move(nest));
}

Mover match_deinterleave(Nest nest) {
  std::optional<InterleaveJob> job = take_rows(nest, &Loop::src_stride, &Loop::dst_stride);
  if (!job) return {};
  const auto routine = machine().simd->deinterleave(nest.element_bytes, std::ssize(job->rows));
  if (routine == nullptr) return {};
  set_spreading_shuffles(*job, nest.element_bytes * std::ssize(job->rows));
  return make_mover(routine, std::move(*job), std::move(nest));
}

}  // namespace restride::cpu
