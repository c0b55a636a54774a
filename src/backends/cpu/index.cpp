// Sparse indices, a batch at a time: a move makes columns of them in scratch memory, vector
// arithmetic rewrites those, and a move or a stream writes them out.
#include <algorithm>
#include <atomic>

#include "backends/cpu/device.hpp"
#include "backends/cpu/executor.hpp"
#include "backends/cpu/route.hpp"
#include "base/thread_spare.hpp"
#include "plan/index_entries.hpp"

namespace restride::cpu {
namespace {

static_assert(kColumnBytes * kMaxRank <= kScratchBytes);

bool suits_vectors(const IndexPlan& plan) {
  return tuning().simd != nullptr && plan.entry_count >= kIndexBatch && plan.src.rank > 0 &&
         std::none_of(plan.groups.begin(), plan.groups.end(),
                      [](const IndexGroup& group) { return group.bits > 64; });
}

int64_t bytes_of(const IndexMatrix& matrix, int64_t entries) {
  return entries * matrix.rank * matrix.index_bytes;
}

class IndexRewriter {
 public:
  explicit IndexRewriter(const IndexPlan& plan)
      : plan_(&plan), thread_bytes_(tuning().thread_bytes) {
    if (!suits_vectors(plan)) return;
    simd_ = tuning().simd;
    const bool is_large = bytes_of(plan.dst, plan.entry_count) >=
                          tuning().stream_bytes - bytes_of(plan.src, plan.entry_count);
    if (is_large) src_ahead_ = kIndexBatch * plan.src.entry_stride;
    add_reads();
    if (plan.dst.rank > 0) add_writes(is_large && simd_->stream != nullptr);
  }

  int64_t operator()(const KernelArgs& args) const {
    const int64_t count = plan_->entry_count;
    std::atomic<int64_t> first_bad = count;
    const auto run_batches = [&](int64_t begin, int64_t end) {
      const int64_t bad = run(args.src.pointer(), args.dst.pointer(), begin * kIndexBatch,
                              std::min(count, end * kIndexBatch));
      int64_t known = first_bad;
      while (bad >= 0 && bad < known && !first_bad.compare_exchange_weak(known, bad)) {
      }
    };
    const int64_t shares =
        bytes_of(plan_->dst.rank > 0 ? plan_->dst : plan_->src, count) / thread_bytes_;
    const int64_t batches = ceil_div(count, kIndexBatch);
    parallelize(args.executor, batches, std::min(shares, batches),
                std::clamp<int64_t>(shares / 32, 1, 8), run_batches);
    return first_bad < count ? first_bad.load() : -1;
  }

 private:
  // A matrix is one move, and columns that lie anywhere are one each.
  void add_reads() {
    const IndexMatrix& src = plan_->src;
    const bool is_matrix = src.columns.empty();
    for (int axis = 0; axis < (is_matrix ? 1 : src.rank); ++axis) {
      const Loops batch{{is_matrix ? src.rank : 1, src.axis_stride, kColumnBytes},
                        {kIndexBatch, src.entry_stride, src.index_bytes}};
      Stage& stage = reads_.emplace_back();
      choose_move(Nest(src.index_bytes, batch), simd_, stage);
      stage.start.src += src.offset_of(axis);
      stage.start.dst += axis * kColumnBytes;
    }
  }

  void add_writes(bool streams) {
    const IndexMatrix& dst = plan_->dst;
    Loops batch{{dst.rank, kColumnBytes, dst.axis_stride},
                {kIndexBatch, dst.index_bytes, dst.entry_stride},
                {dst.index_bytes, 1, 1}};
    if (dst.entry_stride > dst.axis_stride) std::swap(batch[0], batch[1]);
    Tile tile{nullptr, batch, 0, kGathered, kDestination};
    add_route(tile, tuning(), {.stream = streams ? 1 : 0}, writes_);
  }

  int64_t run(const std::byte* src, std::byte* dst, int64_t begin, int64_t end) const {
    if (simd_ != nullptr) {
      const ThreadSpare<Scratch> scratch;
      for (; begin + kIndexBatch <= end && run_batch(src, dst, begin, *scratch);
           begin += kIndexBatch) {
      }
      scratch->finish_streaming(*simd_);
    }
    // Scalar code takes over after the last whole batch, or at a batch that holds a bad entry.
    return rewrite_entries(*plan_, src, dst, begin, end);
  }

  bool run_batch(const std::byte* src, std::byte* dst, int64_t first, Scratch& scratch) const {
    src += first * plan_->src.entry_stride;
    dst += first * plan_->dst.entry_stride;
    Context context{.src_ahead = src_ahead_, .src_end = 0, .partial = &scratch.partial};
    for (const Stage& stage : reads_) stage.run(src, scratch.at(kScaleRow), context);
    if (!simd_->rewrite_indices(*plan_, scratch.at(kScaleRow), scratch.at(kGathered))) return false;
    context = {.partial = &scratch.partial};
    for (const Stage& stage : writes_) {
      stage.run(scratch.at(stage.from), stage.to == kDestination ? dst : scratch.at(stage.to),
                context);
    }
    return true;
  }

  const IndexPlan* plan_;
  int64_t thread_bytes_;
  const Simd* simd_ = nullptr;  // Null if every entry takes the scalar way.
  Stages reads_;
  Stages writes_;
  int64_t src_ahead_ = 0;  // The next batch, unless the whole list fits the cache.
};

}  // namespace

IndexFunction prepare_index(const IndexPlan& plan, const Device& /*device*/) {
  return IndexRewriter(plan);
}

}  // namespace restride::cpu
