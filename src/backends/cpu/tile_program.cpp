#include "backends/cpu/tile_program.hpp"

#include "backends/cpu/machine.hpp"
#include "base/arithmetic.hpp"

namespace restride::cpu {
namespace {

int64_t dst_run_bytes(const Box& tile, int64_t element_bytes) {
  int64_t run = element_bytes;
  for (auto loop = tile.rbegin(); loop != tile.rend(); ++loop) {
    if (loop->dst_stride == run) run *= loop->extent;
  }
  return run;
}

// The tile with one side moved to the stage, where it lies in destination order. If `padded_run`
// is not 0, runs of that many bytes start an odd number of lines apart, so they share no cache set.
Nest staged(Box tile, Side side, int64_t element_bytes, int64_t padded_run) {
  int64_t stride = element_bytes;
  for (auto loop = tile.rbegin(); loop != tile.rend(); ++loop) {
    if (stride == padded_run) stride = (ceil_div(stride, kLineBytes) | 1) * kLineBytes;
    (*loop).*side = stride;
    stride *= loop->extent;
  }
  return make_nest(element_bytes, std::move(tile));
}

}  // namespace

TileProgram::TileProgram(const Box& tile, const Strategy& strategy, Matcher match) {
  const int64_t run = dst_run_bytes(tile, strategy.dst_bytes);
  if (strategy.conversion == nullptr && (!strategy.streams || run < kLineBytes)) {
    move_ = match(make_nest(strategy.src_bytes, tile));
    return;
  }
  const int64_t padded_run = strategy.conversion == nullptr ? run : 0;
  move_ = match(staged(tile, &Loop::dst_stride, strategy.src_bytes, padded_run));
  if (!move_) return;
  if (strategy.conversion != nullptr) convert_.emplace(*strategy.conversion, tile);
  Nest drain = staged(tile, &Loop::src_stride, strategy.dst_bytes, padded_run);
  if (strategy.streams && drain.element_bytes >= kLineBytes) {
    stream_ = StreamJob{drain.element_bytes, all_offsets(drain)};
  } else {
    drain_ = best_mover(std::move(drain));
  }
}

void TileProgram::run(const std::byte* src, std::byte* dst, int64_t first_index,
                      Workspace& workspace, Lookahead& ahead) const {
  if (!stream_ && !drain_) return move_(src, dst);
  Scratch& scratch = *workspace.scratch;
  move_(src, scratch.stage);
  const std::byte* result = convert_ ? convert_->run(workspace, first_index) : scratch.stage;
  if (stream_) {
    machine().simd->stream(*stream_, result, dst, ahead, scratch.seams);
  } else {
    drain_(result, dst);
  }
}

}  // namespace restride::cpu
