#include "backends/cpu/driver.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "backends/cpu/machine.hpp"
#include "backends/cpu/spread.hpp"
#include "backends/cpu/tile_program.hpp"
#include "base/arithmetic.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

struct Block {
  std::vector<const TileProgram*> programs;  // For each shape of tile.
  std::vector<Cell> tiles;
  // The rest is set if the copy streams.
  Runs source;
  Runs destination;
  // Streaming fetches a line for each that it writes. Each tile fetches this much more.
  int64_t extra_lines = 0;
  int64_t extra_ends = 0;
};

void plan_fetching(Block& block, const Box& box, const Strategy& strategy) {
  block.source = runs_of(box, &Loop::src_stride, strategy.src_bytes);
  block.destination = runs_of(box, &Loop::dst_stride, strategy.dst_bytes);
  const int64_t runs = std::ssize(block.destination.starts);
  const int64_t read = std::ssize(block.source.starts) * (block.source.bytes / kLineBytes + 1);
  const int64_t written = runs * block.destination.bytes / kLineBytes;
  block.extra_lines = ceil_div(std::max<int64_t>(read - written, 0), std::ssize(block.tiles));
  block.extra_ends = ceil_div(runs, std::ssize(block.tiles));
}

class TiledCopy {
 public:
  TiledCopy(const CopyPlan& plan, Gait gait)
      : strategy_(choose_strategy(plan, gait)),
        grid_(strategy_.whole, strategy_.block),
        bytes_(element_count(plan) * dst_element_bytes(plan)),
        first_index_(plan.conversion ? plan.conversion->first_index : 0) {}

  // False if the kernel does not accept the main tile.
  bool prepare(Matcher match) {
    return std::all_of(grid_.shapes().begin(), grid_.shapes().end(),
                       [&](const Box& shape) { return add_block(shape, match); });
  }

  void run(const KernelArgs& args) const {
    spread(args.executor, grid_.size(), bytes_, [&](int64_t begin, int64_t end) {
      run_blocks(args.src.pointer(), args.dst.pointer(), begin, end);
    });
  }

 private:
  const TileProgram& program_for(const Box& tile, Matcher match) {
    Extents extents;
    for (const Loop& loop : tile) extents.push_back(loop.extent);
    const Matcher matcher = programs_.empty() ? match : best_mover;
    return programs_.try_emplace(std::move(extents), tile, strategy_, matcher).first->second;
  }

  bool add_block(const Box& box, Matcher match) {
    const Grid tiles(box, strategy_.tile);
    Block& block = blocks_.emplace_back();
    for (const Box& shape : tiles.shapes()) {
      block.programs.push_back(&program_for(shape, match));
      if (!*block.programs.back()) return false;
    }
    for (int64_t i = 0; i < tiles.size(); ++i) block.tiles.push_back(tiles[i]);
    if (strategy_.streams) plan_fetching(block, box, strategy_);
    return true;
  }

  void run_block(const Cell& cell, const Cell& next, const std::byte* src, std::byte* dst,
                 Workspace& workspace) const {
    const Block& block = blocks_[cell.shape];
    Lookahead source(src + next.src, blocks_[next.shape].source);
    // The lines at the ends of a block's runs are written through the cache, so they are read too.
    Lookahead destination(dst + next.dst, blocks_[next.shape].destination);
    for (const Cell& tile : block.tiles) {
      for (int64_t i = 0; i < block.extra_lines; ++i) source.fetch_line();
      for (int64_t i = 0; i < block.extra_ends; ++i) destination.fetch_ends();
      block.programs[tile.shape]->run(src + cell.src + tile.src, dst + cell.dst + tile.dst,
                                      first_index_ + cell.scale + tile.scale, workspace, source);
    }
  }

  void run_blocks(const std::byte* src, std::byte* dst, int64_t begin, int64_t end) const {
    const bool stages = strategy_.streams || strategy_.conversion != nullptr;
    Workspace workspace{stages ? &thread_scratch() : nullptr};
    Cell cell = grid_[begin];
    for (int64_t i = begin; i < end; ++i) {
      const Cell next = i + 1 < end ? grid_[i + 1] : cell;
      run_block(cell, next, src, dst, workspace);
      cell = next;
    }
    if (!strategy_.streams) return;
    workspace.scratch->seams.release();
    machine().simd->finish_streaming();
  }

  Strategy strategy_;
  Grid grid_;
  int64_t bytes_;
  int64_t first_index_;
  std::map<Extents, TileProgram> programs_;
  std::vector<Block> blocks_;  // For each of the grid's shapes.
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

}  // namespace

CopyFunction prepare_tiled_copy(const CopyPlan& plan, Matcher match, Gait gait) {
  if (!fits_an_address_space(plan)) return {};
  if (is_one_tile(plan)) {
    Mover mover = match(make_nest(plan.element_bytes, plan.loops));
    if (!mover) return {};
    return [move = std::move(mover)](const KernelArgs& args) {
      move(args.src.pointer(), args.dst.pointer());
    };
  }
  auto copy = std::make_shared<TiledCopy>(plan, gait);
  if (!copy->prepare(match)) return {};
  return [copy = std::move(copy)](const KernelArgs& args) { copy->run(args); };
}

}  // namespace restride::cpu
