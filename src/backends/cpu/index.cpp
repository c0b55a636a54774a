#include "backends/cpu/index.hpp"

#include <algorithm>
#include <atomic>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/machine.hpp"
#include "backends/cpu/threads.hpp"
#include "base/arithmetic.hpp"
#include "plan/index_entries.hpp"

namespace restride::cpu {
namespace {

bool suits_vectors(const IndexPlan& plan) {
  return machine().simd != nullptr && plan.entry_count >= kIndexBatch && plan.src.rank > 0 &&
         plan.dst.rank > 0 &&
         std::none_of(plan.groups.begin(), plan.groups.end(),
                      [](const IndexGroup& group) { return group.bits > 64; });
}

// The copy from one batch of a matrix to its columns in scratch memory.
Loops batch_to_columns(const IndexMatrix& matrix) {
  return {{matrix.rank, matrix.axis_stride, kColumnBytes},
          {kIndexBatch, matrix.entry_stride, matrix.index_bytes}};
}

Loops backwards(Loops loops) {
  for (Loop& loop : loops) std::swap(loop.src_stride, loop.dst_stride);
  return loops;
}

int64_t bytes_of(const IndexMatrix& matrix, int64_t entries) {
  return entries * matrix.rank * matrix.index_bytes;
}

static_assert(2 * kColumnBytes * kMaxRank <= Scratch::kStageBytes);

class IndexRewriter {
 public:
  explicit IndexRewriter(const IndexPlan& plan) : plan_(&plan) {
    if (!suits_vectors(plan)) return;
    simd_ = machine().simd;
    to_columns_ = best_tile_function(plain_copy(plan.src.index_bytes, batch_to_columns(plan.src)));
    from_columns_ =
        best_tile_function(plain_copy(plan.dst.index_bytes, backwards(batch_to_columns(plan.dst))));
    const int64_t written = bytes_of(plan.dst, plan.entry_count);
    if (written < machine().stream_bytes - bytes_of(plan.src, plan.entry_count)) return;
    source_ = footprint_of(batch_to_columns(plan.src), &Loop::src_stride, plan.src.index_bytes);
  }

  int64_t operator()(const KernelArgs& args) const {
    const int64_t count = plan_->entry_count;
    const int64_t bytes = bytes_of(plan_->dst, count);
    std::atomic<int64_t> first_bad = count;
    parallelize(args.executor, ceil_div(count, kIndexBatch), bytes,
                [&](int64_t begin, int64_t end) {
                  const int64_t bad = run(args.src.pointer(), args.dst.pointer(),
                                          begin * kIndexBatch, std::min(count, end * kIndexBatch));
                  int64_t known = first_bad;
                  while (bad >= 0 && bad < known && !first_bad.compare_exchange_weak(known, bad)) {
                  }
                });
    return first_bad < count ? first_bad.load() : -1;
  }

 private:
  int64_t run(const std::byte* src, std::byte* dst, int64_t begin, int64_t end) const {
    if (simd_ != nullptr) {
      std::byte* old_columns = thread_scratch().stage;
      std::byte* new_columns = old_columns + plan_->src.rank * kColumnBytes;
      for (; begin + kIndexBatch <= end; begin += kIndexBatch) {
        const int64_t next = std::min(begin + kIndexBatch, end - kIndexBatch);
        const Prefetcher prefetcher(src + next * plan_->src.entry_stride, source_);
        to_columns_(src + begin * plan_->src.entry_stride, old_columns);
        if (!simd_->rewrite_indices(*plan_, old_columns, new_columns, prefetcher)) break;
        // This is not streamed: the pages of a fresh output are in the cache, just cleared.
        from_columns_(new_columns, dst + begin * plan_->dst.entry_stride);
      }
    }
    // Scalar code takes over after the last whole batch, or at a batch that holds a bad entry.
    return rewrite_entries(*plan_, src, dst, begin, end);
  }

  const IndexPlan* plan_;
  const Simd* simd_ = nullptr;  // Null if every entry takes the scalar way.
  TileFunction to_columns_;
  TileFunction from_columns_;
  Footprint source_;  // What to prefetch of a batch. Empty if the whole list fits the cache.
};

}  // namespace

IndexFunction prepare_index(const IndexPlan& plan, const Device& /*device*/) {
  return IndexRewriter(plan);
}

}  // namespace restride::cpu
