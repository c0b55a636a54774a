#include "backends/cpu/driver.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

#include "backends/cpu/converter.hpp"
#include "backends/cpu/streaming.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/cpu/tiling.hpp"
#include "base/arithmetic.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

// The way that tiles of one shape take: straight to the destination, or through the stage.
class TileRoute {
 public:
  TileRoute(const Loops& tile, const Strategy& strategy) : tile_(tile), strategy_(strategy) {
    int64_t run = strategy.dst_element_bytes;
    for (auto loop = tile.rbegin(); loop != tile.rend(); ++loop) {
      if (loop->dst_stride == run) run *= loop->extent;
    }
    if (strategy.conversion == nullptr && strategy.streamer != nullptr && run >= kLineBytes) {
      padded_run_ = run;
    }
  }

  bool is_staged() const { return strategy_.conversion != nullptr || padded_run_ > 0; }

  // What the kernel does: the copy from the source to the stage, or else to the destination.
  CopyPlan from_source() const {
    if (!is_staged()) return plain_copy(strategy_.src_element_bytes, tile_);
    return with_stage_as(&Loop::dst_stride, strategy_.src_element_bytes);
  }

  CopyPlan from_stage() const {
    return with_stage_as(&Loop::src_stride, strategy_.dst_element_bytes);
  }

 private:
  // A tile lies in the stage in destination order.
  CopyPlan with_stage_as(Side side, int64_t element_bytes) const {
    Loops loops = tile_;
    int64_t stride = element_bytes;
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      if (stride == padded_run_) stride = (ceil_div(stride, kLineBytes) | 1) * kLineBytes;
      (*loop).*side = stride;
      stride *= loop->extent;
    }
    return plain_copy(element_bytes, std::move(loops));
  }

  const Loops& tile_;
  const Strategy& strategy_;
  // In the stage, runs of this many bytes start an odd number of lines apart, so that they do not
  // compete for a cache set. It is 0 for a conversion, which needs a dense array.
  int64_t padded_run_ = 0;
};

// All that is done to tiles of one shape.
class TileProgram {
 public:
  TileProgram(Loops tile, const Strategy& strategy, TileFunction kernel)
      : tile_(std::move(tile)), kernel_(std::move(kernel)) {
    const TileRoute route(tile_, strategy);
    if (!route.is_staged()) return;
    if (strategy.conversion != nullptr) converter_.emplace(*strategy.conversion, tile_);
    const CopyPlan write_out = route.from_stage();
    if (strategy.streamer != nullptr && write_out.element_bytes >= kLineBytes) {
      stream_ = strategy.streamer->stream;
      stream_job_ = {write_out.element_bytes, all_offsets(write_out)};
    } else {
      write_out_ = best_tile_function(write_out);
    }
  }

  bool has_shape(const Loops& tile) const {
    return std::equal(tile.begin(), tile.end(), tile_.begin(),
                      [](const Loop& a, const Loop& b) { return a.extent == b.extent; });
  }

  void run(const std::byte* src, std::byte* dst, int64_t first_index, Workspace& workspace,
           Prefetcher& prefetcher) const {
    if (stream_ == nullptr && !write_out_) return kernel_(src, dst);
    Scratch& scratch = *workspace.scratch;
    kernel_(src, scratch.stage);
    const std::byte* result = converter_ ? converter_->run(workspace, first_index) : scratch.stage;
    if (stream_ == nullptr) return write_out_(result, dst);
    stream_(stream_job_, result, dst, prefetcher, scratch.partial_lines);
  }

 private:
  Loops tile_;
  TileFunction kernel_;
  std::optional<Converter> converter_;
  // A staged tile is either streamed, or written out by a second kernel.
  StreamRoutine stream_ = nullptr;
  StreamJob stream_job_;
  TileFunction write_out_;
};

// A copy, cut as far as is needed to offer its main tile to the kernels.
struct Draft {
  Draft(const CopyPlan& plan, bool is_large)
      : strategy(choose_strategy(plan, is_large)),
        blocks(cut_into_blocks(plan, strategy)),
        tiles(blocks.shape(0), strategy.tile),
        main_tile(tiles.shape(0)),
        main_copy(TileRoute(main_tile, strategy).from_source()) {}

  Strategy strategy;
  Partition blocks;
  Partition tiles;  // Of the main block.
  Loops main_tile;
  CopyPlan main_copy;
};

class TiledCopy {
 public:
  TiledCopy(const CopyPlan& plan, Draft draft, TileFunction main_kernel)
      : strategy_(draft.strategy),
        blocks_(std::move(draft.blocks)),
        bytes_(element_count(plan) * dst_element_bytes(plan)),
        first_index_(plan.conversion ? plan.conversion->first_index : 0) {
    programs_.reserve(std::max(blocks_.shape_count(), draft.tiles.shape_count()));
    programs_.emplace_back(std::move(draft.main_tile), strategy_, std::move(main_kernel));
    block_shapes_.reserve(blocks_.shape_count());
    add_block_shape(draft.tiles);
    for (size_t shape = 1; shape < blocks_.shape_count(); ++shape) {
      add_block_shape(Partition(blocks_.shape(shape), strategy_.tile));
    }
  }

  void run(const KernelArgs& args) const {
    parallelize(args.executor, blocks_.size(), bytes_, [&](int64_t begin, int64_t end) {
      run_blocks(args.src.pointer(), args.dst.pointer(), begin, end);
    });
  }

 private:
  struct BlockShape {
    std::vector<Part> tiles;  // The shape of each is an index into programs_.
    BlockPrefetch prefetch;   // Empty unless the copy streams.
  };

  size_t program_for(Loops tile) {
    for (size_t i = 0; i < programs_.size(); ++i) {
      if (programs_[i].has_shape(tile)) return i;
    }
    TileFunction kernel = best_tile_function(TileRoute(tile, strategy_).from_source());
    programs_.emplace_back(std::move(tile), strategy_, std::move(kernel));
    return programs_.size() - 1;
  }

  void add_block_shape(const Partition& tiles) {
    const size_t number = block_shapes_.size();
    size_t programs[Partition::kMostShapes] = {};
    // The main tile of the main block already has the first program.
    for (size_t shape = number == 0 ? 1 : 0; shape < tiles.shape_count(); ++shape) {
      programs[shape] = program_for(tiles.shape(shape));
    }
    BlockShape& block = block_shapes_.emplace_back();
    block.tiles.reserve(tiles.size());
    for (int64_t i = 0; i < tiles.size(); ++i) {
      Part& tile = block.tiles.emplace_back(tiles[i]);
      tile.shape = programs[tile.shape];
    }
    if (strategy_.streamer == nullptr) return;
    block.prefetch = plan_prefetch(blocks_.shape(number), strategy_.src_element_bytes,
                                   strategy_.dst_element_bytes, tiles.size());
  }

  void run_block(const Part& block, const Part& next, const std::byte* src, std::byte* dst,
                 Workspace& workspace) const {
    const BlockShape& shape = block_shapes_[block.shape];
    Prefetcher source(src + next.src, block_shapes_[next.shape].prefetch.source);
    Prefetcher destination(dst + next.dst, block_shapes_[next.shape].prefetch.destination);
    for (const Part& tile : shape.tiles) {
      for (int64_t i = 0; i < shape.prefetch.lines_per_tile; ++i) source.fetch_line();
      for (int64_t i = 0; i < shape.prefetch.ends_per_tile; ++i) destination.fetch_ends();
      programs_[tile.shape].run(src + block.src + tile.src, dst + block.dst + tile.dst,
                                first_index_ + block.scale + tile.scale, workspace, source);
    }
  }

  void run_blocks(const std::byte* src, std::byte* dst, int64_t begin, int64_t end) const {
    const bool stages = strategy_.streamer != nullptr || strategy_.conversion != nullptr;
    Workspace workspace{stages ? &thread_scratch() : nullptr};
    Part block = blocks_[begin];
    for (int64_t i = begin; i < end; ++i) {
      const Part next = i + 1 < end ? blocks_[i + 1] : block;
      run_block(block, next, src, dst, workspace);
      block = next;
    }
    if (strategy_.streamer == nullptr) return;
    workspace.scratch->partial_lines.flush();
    strategy_.streamer->finish_streaming();
  }

  Strategy strategy_;
  Partition blocks_;
  int64_t bytes_;
  int64_t first_index_;
  std::vector<TileProgram> programs_;
  std::vector<BlockShape> block_shapes_;
};

// A plan may describe tensors that no memory could hold. Below this size, rounding a length up or
// taking a multiple of a stride cannot overflow.
bool fits_an_address_space(const CopyPlan& plan) {
  int64_t src_span = plan.element_bytes;
  int64_t dst_span = dst_element_bytes(plan);
  for (const Loop& loop : plan.loops) {
    src_span += (loop.extent - 1) * std::abs(loop.src_stride);
    dst_span += (loop.extent - 1) * loop.dst_stride;
  }
  return std::max(src_span, dst_span) <= int64_t{1} << 56;
}

TiledChoice prepare_one_tile(const CopyPlan& plan, std::span<const TileKernel> kernels) {
  CopyPlan tile;
  for (const TileKernel& kernel : kernels) {
    tile.element_bytes = plan.element_bytes;
    tile.loops = plan.loops;
    tile.src_offset = tile.dst_offset = 0;  // A run's addresses include the plan's offsets.
    if (TileFunction function = kernel.match(tile)) {
      return {&kernel, [move = std::move(function)](const KernelArgs& args) {
                move(args.src.pointer(), args.dst.pointer());
              }};
    }
  }
  return {};
}

TiledChoice prepare_many_tiles(const CopyPlan& plan, std::span<const TileKernel> kernels) {
  // The kernels share a draft, except at the sizes where only some of them would stream.
  const bool large_if_sequential = outgrows_cache(plan, Access::Sequential);
  const bool large_if_scattered = outgrows_cache(plan, Access::Scattered);
  std::optional<Draft> small_draft;
  std::optional<Draft> large_draft;
  CopyPlan tile;
  for (const TileKernel& kernel : kernels) {
    const bool is_large =
        kernel.access == Access::Sequential ? large_if_sequential : large_if_scattered;
    std::optional<Draft>& draft = is_large ? large_draft : small_draft;
    if (!draft) draft.emplace(plan, is_large);
    tile = draft->main_copy;
    if (TileFunction function = kernel.match(tile)) {
      auto tiled = std::make_shared<TiledCopy>(plan, std::move(*draft), std::move(function));
      return {&kernel, [copy = std::move(tiled)](const KernelArgs& args) { copy->run(args); }};
    }
  }
  return {};
}

}  // namespace

TiledChoice prepare_tiled_copy(const CopyPlan& plan, std::span<const TileKernel> kernels) {
  if (!fits_an_address_space(plan)) return {};
  return is_one_tile(plan) ? prepare_one_tile(plan, kernels) : prepare_many_tiles(plan, kernels);
}

}  // namespace restride::cpu
