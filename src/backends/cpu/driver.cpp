#include "backends/cpu/driver.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "backends/cpu/converter.hpp"
#include "backends/cpu/streaming.hpp"
#include "backends/cpu/threads.hpp"
#include "base/arithmetic.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

// The sources of a bundle lie anywhere, and a kernel knows only one. So each source's part of a
// tile is first copied to scratch memory, where the parts lie one after another.
class SourceGather {
 public:
  SourceGather(const Loops& tile, const Strategy& strategy) : space_(strategy.space) {
    Loops part;
    const Loops gathered = as_gathered(tile, strategy);
    for (size_t i = 0; i < tile.size(); ++i) {
      if (tile[i].src_stride == space_.stride()) {
        across_ = gathered[i];
      } else {
        part.push_back({tile[i].extent, tile[i].src_stride, gathered[i].src_stride});
      }
    }
    copy_part_ = best_tile_function(plain_copy(strategy.src_element_bytes, std::move(part)));
  }

  // The tile's loops, with scratch memory as their source if the copy has several.
  static Loops as_gathered(Loops tile, const Strategy& strategy) {
    if (!strategy.space.has_several()) return tile;
    int64_t stride = strategy.src_element_bytes;
    Loop* across = nullptr;
    for (auto loop = tile.rbegin(); loop != tile.rend(); ++loop) {
      if (loop->src_stride == strategy.space.stride()) {
        across = &*loop;
      } else {
        loop->src_stride = std::exchange(stride, stride * loop->extent);
      }
    }
    across->src_stride = stride;
    return tile;
  }

  const std::byte* run(const std::byte* const* sources, int64_t offset, Scratch& scratch) const {
    const int64_t first = space_.box_at(offset);
    offset -= first * space_.stride();
    for (int64_t i = 0; i < across_.extent; ++i) {
      copy_part_(sources[first + i] + offset, scratch.gathered + i * across_.src_stride);
    }
    return scratch.gathered;
  }

 private:
  SourceSpace space_;
  Loop across_;
  TileFunction copy_part_;
};

// The way that tiles of one shape take: straight to the destination, or through the stage.
class TileRoute {
 public:
  TileRoute(const Loops& tile, const Strategy& strategy)
      : tile_(SourceGather::as_gathered(tile, strategy)), strategy_(strategy) {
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

  Loops tile_;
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
    if (strategy.space.has_several()) gather_.emplace(tile_, strategy);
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

  void run(const std::byte* const* sources, int64_t offset, std::byte* dst, int64_t first_index,
           Workspace& workspace, Prefetcher& prefetcher) const {
    const std::byte* src =
        gather_ ? gather_->run(sources, offset, *workspace.scratch) : sources[0] + offset;
    if (stream_ == nullptr && !write_out_) return kernel_(src, dst);
    Scratch& scratch = *workspace.scratch;
    kernel_(src, scratch.stage);
    const std::byte* result = converter_ ? converter_->run(workspace, first_index) : scratch.stage;
    if (stream_ == nullptr) return write_out_(result, dst);
    stream_(stream_job_, result, dst, prefetcher, scratch.partial_lines);
  }

 private:
  Loops tile_;
  std::optional<SourceGather> gather_;
  TileFunction kernel_;
  std::optional<Converter> converter_;
  // A staged tile is either streamed, or written out by a second kernel.
  StreamRoutine stream_ = nullptr;
  StreamJob stream_job_;
  TileFunction write_out_;
};

// A copy, cut as far as is needed to offer its main tile to the kernels.
struct Draft {
  Draft(const CopyPlan& plan, const Surroundings& around, bool is_large)
      : strategy(choose_strategy(plan, around, is_large)),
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
        bytes_(dst_bytes(plan)),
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
    const std::byte* const src = args.src.pointer();
    parallelize(args.executor, block_count(), bytes_, [&](int64_t begin, int64_t end) {
      run_blocks(&src, args.dst.pointer(), begin, end);
      if (streamer() != nullptr) finish_streaming(*streamer());
    });
  }

  // The last block prefetches the one after it too, since this thread is likely to run that next.
  void run_blocks(const std::byte* const* sources, std::byte* dst, int64_t begin,
                  int64_t end) const {
    Workspace workspace{strategy_.uses_scratch() ? &thread_scratch() : nullptr};
    Part block = blocks_[begin];
    for (int64_t i = begin; i < end; ++i) {
      const Part next = i + 1 < block_count() ? blocks_[i + 1] : block;
      run_block(block, next, sources, dst, workspace);
      block = next;
    }
  }

  int64_t block_count() const { return blocks_.size(); }
  const Simd* streamer() const { return strategy_.streamer; }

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
    if (strategy_.space.has_several()) block.prefetch.source = {};
  }

  void run_block(const Part& block, const Part& next, const std::byte* const* sources,
                 std::byte* dst, Workspace& workspace) const {
    const BlockShape& shape = block_shapes_[block.shape];
    Prefetcher source(sources[0] + next.src, block_shapes_[next.shape].prefetch.source);
    Prefetcher destination(dst + next.dst, block_shapes_[next.shape].prefetch.destination);
    for (const Part& tile : shape.tiles) {
      for (int64_t i = 0; i < shape.prefetch.lines_per_tile; ++i) source.fetch_line();
      for (int64_t i = 0; i < shape.prefetch.ends_per_tile; ++i) destination.fetch_ends();
      programs_[tile.shape].run(sources, block.src + tile.src, dst + block.dst + tile.dst,
                                first_index_ + block.scale + tile.scale, workspace, source);
    }
  }

  Strategy strategy_;
  Partition blocks_;
  int64_t bytes_;
  int64_t first_index_;
  std::vector<TileProgram> programs_;
  std::vector<BlockShape> block_shapes_;
};

// The first kernel that accepts a copy, and what it made of it.
template <class Prepared>
struct Match {
  const TileKernel* kernel = nullptr;
  Prepared prepared;
};

Match<TileFunction> match_one_tile(const CopyPlan& plan, std::span<const TileKernel> kernels) {
  CopyPlan tile;
  for (const TileKernel& kernel : kernels) {
    tile.element_bytes = plan.element_bytes;
    tile.loops = plan.loops;
    tile.src_offset = tile.dst_offset = 0;  // A run's addresses include the plan's offsets.
    if (TileFunction function = kernel.match(tile)) return {&kernel, std::move(function)};
  }
  return {};
}

Match<std::shared_ptr<TiledCopy>> match_many_tiles(const CopyPlan& plan, const Surroundings& around,
                                                   std::span<const TileKernel> kernels) {
  // The kernels share a draft, except at the sizes where only some of them would stream.
  const bool large_if_sequential = around.outgrows_cache(Access::Sequential);
  const bool large_if_scattered = around.outgrows_cache(Access::Scattered);
  std::optional<Draft> small_draft;
  std::optional<Draft> large_draft;
  CopyPlan tile;
  for (const TileKernel& kernel : kernels) {
    const bool is_large =
        kernel.access == Access::Sequential ? large_if_sequential : large_if_scattered;
    std::optional<Draft>& draft = is_large ? large_draft : small_draft;
    if (!draft) draft.emplace(plan, around, is_large);
    tile = draft->main_copy;
    if (TileFunction function = kernel.match(tile)) {
      return {&kernel, std::make_shared<TiledCopy>(plan, std::move(*draft), std::move(function))};
    }
  }
  return {};
}

}  // namespace

TiledChoice prepare_tiled_copy(const CopyPlan& plan, std::span<const TileKernel> kernels) {
  if (!fits_an_address_space(plan)) return {};
  Surroundings alone;
  alone.add(plan);
  if (is_one_tile(plan, alone)) {
    auto match = match_one_tile(plan, kernels);
    if (match.kernel == nullptr) return {};
    return {match.kernel, [move = std::move(match.prepared)](const KernelArgs& args) {
              move(args.src.pointer(), args.dst.pointer());
            }};
  }
  auto match = match_many_tiles(plan, alone, kernels);
  if (match.kernel == nullptr) return {};
  return {match.kernel,
          [copy = std::move(match.prepared)](const KernelArgs& args) { copy->run(args); }};
}

BlockedCopy prepare_blocks(const CopyPlan& plan, const Surroundings& around,
                           std::span<const TileKernel> kernels) {
  if (is_one_tile(plan, around)) {
    auto match = match_one_tile(plan, kernels);
    return {match.kernel, [move = std::move(match.prepared)](
                              const std::byte* const* sources, std::byte* dst, int64_t /*begin*/,
                              int64_t /*end*/) { move(sources[0], dst); }};
  }
  const auto match = match_many_tiles(plan, around, kernels);
  return {match.kernel, std::bind_front(&TiledCopy::run_blocks, match.prepared),
          match.prepared->block_count(), match.prepared->streamer()};
}

void finish_streaming(const Simd& streamer) {
  thread_scratch().partial_lines.flush();
  streamer.finish_streaming();
}

bool fits_an_address_space(const CopyPlan& plan) {
  return std::max(src_span_bytes(plan), dst_span_bytes(plan)) <= kMostSpanBytes;
}

}  // namespace restride::cpu
