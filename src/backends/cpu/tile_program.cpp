#include "backends/cpu/tile_program.hpp"

#include "backends/cpu/machine.hpp"
#include "base/arithmetic.hpp"

namespace restride::cpu {
namespace {

// Shorter destination runs have too few whole cache lines to be worth draining.
const int64_t kLongRunBytes = 128;
// Source runs this long are drained as they are, with no stage.
const int64_t kUnstagedRunBytes = 1024;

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

TileProgram::TileProgram(const Box& tile, const TileSettings& settings, Matcher match) {
  const int64_t bytes = settings.element_bytes;
  if (const Conversion* conversion = settings.conversion) {
    route_ = Route::Staged;
    move_ = match(staged(tile, &Loop::dst_stride, bytes, 0));
    if (!move_) return;
    convert_.emplace(*conversion, tile);
    plan_drain(staged(tile, &Loop::src_stride, conversion->to.size, 0), settings.streams);
    return;
  }
  const Nest nest = make_nest(bytes, tile);
  const int64_t run = dst_run_bytes(tile, bytes);
  if (!settings.stages || run < kLongRunBytes) {
    move_ = match(nest);
  } else if (nest.element_bytes >= kUnstagedRunBytes) {
    route_ = Route::SourceToDrain;
    move_ = match(nest);
    plan_drain(nest, settings.streams);
  } else {
    route_ = Route::Staged;
    move_ = match(staged(tile, &Loop::dst_stride, bytes, run));
    if (move_) plan_drain(staged(tile, &Loop::src_stride, bytes, run), settings.streams);
  }
}

void TileProgram::plan_drain(Nest nest, bool streams) {
  const Simd* simd = machine().simd;
  if (simd == nullptr || nest.element_bytes < kLongRunBytes) {
    scatter_ = best_mover(std::move(nest));
    return;
  }
  long_runs_ = {nest.element_bytes, all_offsets(nest)};
  drain_ = streams ? simd->drain_past_cache : simd->drain;
}

void TileProgram::run(const std::byte* src, std::byte* dst, int64_t first_index,
                      Workspace& workspace, Lookahead& ahead) const {
  if (route_ == Route::Direct) return move_(src, dst);
  if (route_ == Route::Staged) {
    move_(src, workspace.scratch);
    src = convert_ ? convert_->run(workspace, first_index) : workspace.scratch;
  }
  if (drain_ != nullptr) {
    drain_(long_runs_, src, dst, ahead);
  } else {
    scatter_(src, dst);
  }
}

}  // namespace restride::cpu
