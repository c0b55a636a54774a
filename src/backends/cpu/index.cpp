#include "backends/cpu/index.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "backends/cpu/driver.hpp"
#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/machine.hpp"
#include "backends/cpu/threads.hpp"
#include "base/arithmetic.hpp"

namespace restride::cpu {
namespace {

bool suits_vectors(const IndexPlan& plan) {
  return machine().simd != nullptr && plan.entry_count >= kIndexBatch && plan.src.rank > 0 &&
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

bool outgrows_cache(const IndexPlan& plan) {
  const int64_t written = bytes_of(plan.dst, plan.entry_count);
  return written >= machine().stream_bytes - bytes_of(plan.src, plan.entry_count);
}

static_assert(2 * kColumnBytes * kMaxRank <= Scratch::kStageBytes);

// The old indices, as a matrix.
class MatrixReader {
 public:
  explicit MatrixReader(const IndexPlan& plan) : stride_(plan.src.entry_stride) {
    if (!suits_vectors(plan)) return;
    const Loops batch = batch_to_columns(plan.src);
    to_columns_ = best_tile_function(plain_copy(plan.src.index_bytes, batch));
    if (outgrows_cache(plan))
      footprint_ = footprint_of(batch, &Loop::src_stride, plan.src.index_bytes);
  }

  // Copies a batch to scratch memory. The result prefetches the batch at `next`.
  Prefetcher read(const std::byte* src, int64_t first, int64_t next, std::byte* columns) const {
    to_columns_(src + first * stride_, columns);
    return {src + next * stride_, footprint_};
  }

 private:
  int64_t stride_;
  TileFunction to_columns_;
  Footprint footprint_;  // Of a batch. Empty if the whole list fits the cache.
};

// The old indices, as one array for each axis.
class ColumnsReader {
 public:
  ColumnsReader(const IndexPlan& plan, std::span<const IndexColumn> columns) {
    if (!suits_vectors(plan)) return;
    const int64_t size = plan.src.index_bytes;
    const auto address = [](const IndexColumn& c) { return reinterpret_cast<intptr_t>(c.first); };
    footprint_.run_bytes = kIndexBatch * size;
    for (const IndexColumn& column : columns) {
      copies_.push_back(best_tile_function(plain_copy(size, {{kIndexBatch, column.stride, size}})));
      if (outgrows_cache(plan) && column.stride == size && columns[0].stride == size) {
        footprint_.starts.push_back(address(column) - address(columns[0]));
      }
    }
  }

  Prefetcher read(std::span<const IndexColumn> src, int64_t first, int64_t next,
                  std::byte* columns) const {
    for (size_t axis = 0; axis < src.size(); ++axis) {
      copies_[axis](src[axis].first + first * src[axis].stride, columns + axis * kColumnBytes);
    }
    return {src[0].first + next * src[0].stride, footprint_};
  }

 private:
  std::vector<TileFunction> copies_;
  Footprint footprint_;  // Of a batch, in the columns that have no gaps.
};

// Writes a batch of new columns to the result. A large one is streamed, if it has no gaps.
class BatchWriter {
 public:
  BatchWriter() = default;
  explicit BatchWriter(const IndexPlan& plan) {
    const IndexMatrix& dst = plan.dst;
    if (dst.rank == 0) return;
    from_columns_ =
        best_tile_function(plain_copy(dst.index_bytes, backwards(batch_to_columns(dst))));
    if (!outgrows_cache(plan) || machine().simd->stream == nullptr) return;
    if (dst.entry_stride == dst.index_bytes) {
      from_columns_ = nullptr;
      stream_.bytes = kIndexBatch * dst.index_bytes;
      for (int axis = 0; axis < dst.rank; ++axis)
        stream_.runs.push_back({axis * kColumnBytes, axis * dst.axis_stride});
    } else if (dst.axis_stride == dst.index_bytes && dst.entry_stride == bytes_of(dst, 1)) {
      stream_ = {bytes_of(dst, kIndexBatch), {{0, 0}}};
    }
  }

  void write(const Simd& simd, const std::byte* columns, std::byte* dst,
             Prefetcher& prefetcher) const {
    if (stream_.runs.empty()) return from_columns_ ? from_columns_(columns, dst) : void();
    Scratch& scratch = thread_scratch();
    if (from_columns_) from_columns_(std::exchange(columns, scratch.slab), scratch.slab);
    simd.stream(stream_, columns, dst, prefetcher, scratch.partial_lines);
  }

  void finish(const Simd& simd) const {
    if (!stream_.runs.empty()) finish_streaming(simd);
  }

 private:
  TileFunction from_columns_;  // Null if the columns are streamed as they are.
  StreamJob stream_;
};

template <class Reader>
class IndexRewriter {
 public:
  IndexRewriter(const IndexPlan& plan, Reader reader) : plan_(&plan), reader_(std::move(reader)) {
    if (!suits_vectors(plan)) return;
    simd_ = machine().simd;
    writer_ = BatchWriter(plan);
  }

  template <class Source>
  int64_t run(Source src, std::byte* dst, Executor* executor) const {
    const int64_t count = plan_->entry_count;
    std::atomic<int64_t> first_bad = count;
    const auto run_batches = [&](int64_t begin, int64_t end) {
      const int64_t bad = run(src, dst, begin * kIndexBatch, std::min(count, end * kIndexBatch));
      int64_t known = first_bad;
      while (bad >= 0 && bad < known && !first_bad.compare_exchange_weak(known, bad)) {
      }
    };
    const int64_t bytes = bytes_of(plan_->dst.rank > 0 ? plan_->dst : plan_->src, count);
    parallelize(executor, ceil_div(count, kIndexBatch), bytes, run_batches);
    return first_bad < count ? first_bad.load() : -1;
  }

 private:
  template <class Source>
  int64_t run(Source src, std::byte* dst, int64_t begin, int64_t end) const {
    if (simd_ != nullptr) {
      std::byte* old_columns = thread_scratch().stage;
      std::byte* new_columns = old_columns + plan_->src.rank * kColumnBytes;
      for (; begin + kIndexBatch <= end; begin += kIndexBatch) {
        const int64_t next = std::min(begin + kIndexBatch, end - kIndexBatch);
        Prefetcher prefetcher = reader_.read(src, begin, next, old_columns);
        if (!simd_->rewrite_indices(*plan_, old_columns, new_columns, prefetcher)) break;
        writer_.write(*simd_, new_columns, dst + begin * plan_->dst.entry_stride, prefetcher);
      }
      writer_.finish(*simd_);
    }
    // Scalar code takes over after the last whole batch, or at a batch that holds a bad entry.
    return rewrite_entries(*plan_, src, dst, begin, end);
  }

  const IndexPlan* plan_;
  Reader reader_;
  const Simd* simd_ = nullptr;  // Null if every entry takes the scalar way.
  BatchWriter writer_;
};

}  // namespace

IndexFunction prepare_index(const IndexPlan& plan, const Device& /*device*/) {
  return [rewriter = IndexRewriter(plan, MatrixReader(plan))](const KernelArgs& args) {
    return rewriter.run<const std::byte*>(args.src.pointer(), args.dst.pointer(), args.executor);
  };
}

int64_t rewrite_columns(const IndexPlan& plan, std::span<const IndexColumn> columns,
                        std::byte* dst) {
  return IndexRewriter(plan, ColumnsReader(plan, columns)).run(columns, dst, nullptr);
}

}  // namespace restride::cpu
