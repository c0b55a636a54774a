#include "backends/cpu/driver.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include "backends/cpu/machine.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/spread.hpp"
#include "backends/cpu/strategy.hpp"
#include "backends/cpu/tile_program.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

class TiledCopy {
 public:
  explicit TiledCopy(const CopyPlan& plan)
      : strategy_(choose_strategy(plan)),
        grid_(strategy_.whole, choose_extents(strategy_.whole, strategy_.block),
              strategy_.block_order),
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
  struct Block {
    std::vector<const TileProgram*> programs;  // For each shape of tile.
    std::vector<Cell> tiles;
    Runs source;
  };

  const TileProgram& program_for(const Box& tile, Matcher match) {
    Extents extents;
    for (const Loop& loop : tile) extents.push_back(loop.extent);
    const Matcher matcher = programs_.empty() ? match : best_mover;
    return programs_.try_emplace(std::move(extents), tile, strategy_.settings, matcher)
        .first->second;
  }

  bool add_block(const Box& box, Matcher match) {
    const Grid tiles(box, choose_extents(box, strategy_.tile), strategy_.tile_order);
    Block& block = blocks_.emplace_back();
    for (const Box& shape : tiles.shapes()) {
      block.programs.push_back(&program_for(shape, match));
      if (!*block.programs.back()) return false;
      needs_scratch_ = needs_scratch_ || !block.programs.back()->is_direct();
    }
    for (int64_t i = 0; i < tiles.size(); ++i) block.tiles.push_back(tiles[i]);
    if (strategy_.fetches) block.source = source_runs(box, strategy_.settings.element_bytes);
    return true;
  }

  void run_blocks(const std::byte* src, std::byte* dst, int64_t begin, int64_t end) const {
    Workspace workspace{needs_scratch_ ? thread_scratch() : nullptr};
    Cell next = grid_[begin];
    for (int64_t i = begin; i < end; ++i) {
      const Cell cell = next;
      Lookahead ahead;
      if (i + 1 < end) {
        next = grid_[i + 1];
        const Runs& runs = blocks_[next.shape].source;
        ahead = {src + next.src, runs.bytes, runs.starts.data(),
                 runs.starts.data() + runs.starts.size()};
      }
      const Block& block = blocks_[cell.shape];
      for (const Cell& tile : block.tiles) {
        block.programs[tile.shape]->run(src + cell.src + tile.src, dst + cell.dst + tile.dst,
                                        first_index_ + cell.scale + tile.scale, workspace, ahead);
      }
    }
    if (strategy_.settings.streams) machine().simd->finish_streaming();
  }

  Strategy strategy_;
  Grid grid_;
  int64_t bytes_;
  int64_t first_index_;
  std::map<Extents, TileProgram> programs_;
  std::vector<Block> blocks_;  // For each of the grid's shapes.
  bool needs_scratch_ = false;
};

}  // namespace

CopyFunction prepare_tiled_copy(const CopyPlan& plan, Matcher match) {
  if (is_one_tile(plan)) {
    Mover mover = match(make_nest(plan.element_bytes, plan.loops));
    if (!mover) return {};
    return [move = std::move(mover)](const KernelArgs& args) {
      move(args.src.pointer(), args.dst.pointer());
    };
  }
  auto copy = std::make_shared<TiledCopy>(plan);
  if (!copy->prepare(match)) return {};
  return [copy = std::move(copy)](const KernelArgs& args) { copy->run(args); };
}

}  // namespace restride::cpu
