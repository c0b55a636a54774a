#include "backends/cpu/index.hpp"

#include <algorithm>
#include <atomic>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/machine.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/spread.hpp"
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

// A block of the matrix on one side, and its columns on the other.
Mover column_mover(const IndexMatrix& matrix, Side matrix_side, Side column_side) {
  Loop entries{kIndexBlock};
  entries.*matrix_side = matrix.entry_stride;
  entries.*column_side = matrix.index_bytes;
  Loop axes{matrix.rank};
  axes.*matrix_side = matrix.axis_stride;
  axes.*column_side = kColumnBytes;
  return best_mover(make_nest(matrix.index_bytes, {entries, axes}));
}

class IndexRewriter {
 public:
  explicit IndexRewriter(const IndexPlan& plan) : plan_(&plan) {
    if (!suits_vectors(plan)) return;
    rewrite_ = machine().simd->rewrite_indices;
    gather_ = column_mover(plan.src, &Loop::src_stride, &Loop::dst_stride);
    scatter_ = column_mover(plan.dst, &Loop::dst_stride, &Loop::src_stride);
  }

  int64_t operator()(const KernelArgs& args) const {
    const int64_t count = plan_->entry_count;
    const int64_t bytes = count * plan_->dst.rank * plan_->dst.index_bytes;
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
    if (rewrite_ != nullptr) {
      std::byte* old_columns = thread_scratch().stage;
      std::byte* new_columns = old_columns + plan_->src.rank * kColumnBytes;
      for (; begin + kIndexBlock <= end; begin += kIndexBlock) {
        gather_(src + begin * plan_->src.entry_stride, old_columns);
        if (!rewrite_(*plan_, old_columns, new_columns)) break;
        scatter_(new_columns, dst + begin * plan_->dst.entry_stride);
      }
    }
    // The entries after the last whole block, or from a block that holds a bad one.
    return rewrite_entries(*plan_, src, dst, begin, end);
  }

  const IndexPlan* plan_;
  IndexRoutine rewrite_ = nullptr;
  Mover gather_;
  Mover scatter_;
};

}  // namespace

IndexFunction prepare_index(const IndexPlan& plan, const Device& /*device*/) {
  return IndexRewriter(plan);
}

}  // namespace restride::cpu
