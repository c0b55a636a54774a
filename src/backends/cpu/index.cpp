#include "backends/cpu/index.hpp"

#include <algorithm>
#include <atomic>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/machine.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/spread.hpp"
#include "backends/cpu/tiling.hpp"
#include "base/arithmetic.hpp"
#include "plan/index_entries.hpp"

namespace restride::cpu {
namespace {

bool suits_vectors(const IndexPlan& plan) {
  return machine().simd != nullptr && plan.entry_count >= kIndexBlock && plan.src.rank > 0 &&
         plan.dst.rank > 0 &&
         std::none_of(plan.groups.begin(), plan.groups.end(),
                      [](const IndexGroup& group) { return group.bits > 64; });
}

// One block of a matrix as the source, and its columns in scratch memory as the destination.
Box block_to_columns(const IndexMatrix& matrix) {
  return {{matrix.rank, matrix.axis_stride, kColumnBytes},
          {kIndexBlock, matrix.entry_stride, matrix.index_bytes}};
}

Box backwards(Box box) {
  for (Loop& loop : box) std::swap(loop.src_stride, loop.dst_stride);
  return box;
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
    gather_ = best_mover(make_nest(plan.src.index_bytes, block_to_columns(plan.src)));
    scatter_ = best_mover(make_nest(plan.dst.index_bytes, backwards(block_to_columns(plan.dst))));
    const int64_t written = bytes_of(plan.dst, plan.entry_count);
    if (written < machine().stream_bytes - bytes_of(plan.src, plan.entry_count)) return;
    source_ = runs_of(block_to_columns(plan.src), &Loop::src_stride, plan.src.index_bytes);
  }

  int64_t operator()(const KernelArgs& args) const {
    const int64_t count = plan_->entry_count;
    const int64_t bytes = bytes_of(plan_->dst, count);
    std::atomic<int64_t> first_bad = count;
    spread(args.executor, ceil_div(count, kIndexBlock), bytes, [&](int64_t begin, int64_t end) {
      const int64_t bad = run(args.src.pointer(), args.dst.pointer(), begin * kIndexBlock,
                              std::min(count, end * kIndexBlock));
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
      for (; begin + kIndexBlock <= end; begin += kIndexBlock) {
        const int64_t next = std::min(begin + kIndexBlock, end - kIndexBlock);
        const Lookahead ahead(src + next * plan_->src.entry_stride, source_);
        gather_(src + begin * plan_->src.entry_stride, old_columns);
        if (!simd_->rewrite_indices(*plan_, old_columns, new_columns, ahead)) break;
        // Not streamed: the output is mostly fresh pages, which the system has just cleared in
        // cache.
        scatter_(new_columns, dst + begin * plan_->dst.entry_stride);
      }
    }
    // The entries after the last whole block, or from a block that holds a bad one.
    return rewrite_entries(*plan_, src, dst, begin, end);
  }

  const IndexPlan* plan_;
  const Simd* simd_ = nullptr;  // Null if every entry takes the scalar way.
  Mover gather_;
  Mover scatter_;
  Runs source_;  // Of a block, if the list is too long for the cache.
};

}  // namespace

IndexFunction prepare_index(const IndexPlan& plan, const Device& /*device*/) {
  return IndexRewriter(plan);
}

}  // namespace restride::cpu
