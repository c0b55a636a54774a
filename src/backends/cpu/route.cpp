#include "backends/cpu/route.hpp"

#include <algorithm>
#include <numeric>

#include "backends/cpu/kernels/convert.hpp"

namespace restride::cpu {
namespace {

// How many elements lie end to end in the source, in either direction.
int64_t src_run_length(const Loops& loops, int64_t element_bytes) {
  int64_t run = 1;
  for (const int i : order_on(&Loop::src_stride, loops)) {
    if (loops[i].extent == 1) continue;
    if (std::abs(loops[i].src_stride) != run * element_bytes) break;
    run *= loops[i].extent;
  }
  return run;
}

// Lines that lie a multiple of 4096 bytes apart share a set of the L1 cache. A kernel that goes
// along the destination comes back to each line of the source, so too many of those push each other
// out. From one and a half times the set's ways, that costs more than packing does.
bool crowds_a_cache_set(const Nest& nest, int64_t l1_bytes) {
  constexpr int64_t kSetStride = 4096;
  constexpr int64_t kSets = kSetStride / kLineBytes;
  int64_t lines = 1;
  int64_t sets = 1;
  int64_t used = nest.bytes;  // Of each line.
  for (int i = nest.loops.size() - 1; i >= 0; --i) {
    const Loop& loop = nest.loops[i];
    const int64_t stride = std::abs(loop.src_stride);
    if (stride < kLineBytes) {
      if ((used *= loop.extent) > kLaneBytes) break;
      continue;
    }
    const int64_t drift = std::min(stride % kSetStride, kSetStride - stride % kSetStride);
    lines *= loop.extent;
    sets *= std::min({loop.extent, 1 + loop.extent * drift / kLineBytes,
                      kSetStride / std::gcd(drift, kSetStride)});
  }
  return 2 * lines > 3 * std::max<int64_t>(l1_bytes / kSetStride, 8) * std::min(sets, kSets);
}

class RoutePlanner {
 public:
  RoutePlanner(Tile& tile, const Tuning& tuning, const Settings& settings, Stages& stages)
      : tile_(tile), loops_(tile_.loops), tuning_(tuning), settings_(settings), stages_(stages) {
    const BoxCopy* box = tile_.converted;
    src_bytes_ = box != nullptr ? box->plan.conversion->from.size : 1;
    dst_bytes_ = box != nullptr ? box->plan.conversion->to.size : 1;
  }

  std::string_view plan() {
    const bool streams = settings_.stream == 1 && tile_.to == kDestination &&
                         run_bytes(loops_, &Loop::dst_stride, dst_bytes_) >= kLineBytes;
    if (streams && can_stream_from_source()) {
      stream(loops_);
      return kMoveKernels[0].name;
    }
    const Loops staged = streams ? stage_for_stream() : Loops();
    if (!streams) end_ = tile_.to;
    if (wants_packing()) pack();
    const bool is_accepted =
        tile_.converted != nullptr ? convert() : move(loops_, 1, end_, settings_.kernel);
    if (!is_accepted) return {};
    if (streams && !let_transposition_stream(staged)) stream(staged);
    return kernel_;
  }

 private:
  // Joining the ends of short runs costs more than a trip through the cache, unless they need none.
  bool can_stream_from_source() const {
    if (tile_.converted != nullptr || uses_table(loops_) || settings_.pack == 1) return false;
    if (!settings_.kernel.empty() && settings_.kernel != kMoveKernels[0].name) return false;
    const int64_t bytes = Nest(1, loops_).bytes;
    return bytes >= 8 * kLineBytes || bytes % kLineBytes == 0;
  }

  // A transposition can stream its own rows, and then needs no scratch memory. That pays only if
  // those that follow each other in the destination come in that order, and so share lines.
  bool let_transposition_stream(Loops direct) {
    Stage& last = stages_.back();
    if (last.kernel != "cpu.transpose") return false;
    for (int i = 0; i < direct.size(); ++i) {
      if (direct[i].src_stride != 0) direct[i].src_stride = loops_[i].src_stride;
    }
    Stage stage;
    Job& job = stage.job;
    job.streams = choose_move(Nest(dst_bytes_, direct), simd_, stage, last.kernel) &&
                  job.bytes >= kLineBytes && job.bytes <= PartialLines::kRowBytes &&
                  (job.destinations[1] == job.bytes ||
                   run_bytes(direct, &Loop::dst_stride, dst_bytes_) == job.bytes);
    if (!job.streams) return false;
    stage.from = last.from;
    stage.start.src += skipped_;
    last = std::move(stage);
    return true;
  }

  // Sends the tile to scratch memory, and returns the loops from there. A long run that is repeated
  // is made only once.
  Loops stage_for_stream() {
    Loops staged = loops_;
    int64_t bytes = dst_bytes_;
    for (int i = loops_.size() - 1; i >= 0; --i) {
      Loop& loop = loops_[i];
      const bool repeats = loop.src_stride == 0 && loop.scale_stride == 0 &&
                           loop.table_stride == 0 &&
                           run_bytes(std::span(staged).subspan(i + 1), &Loop::dst_stride,
                                     dst_bytes_) >= 4 * kLineBytes;
      staged[i] = {loop.extent, repeats ? 0 : bytes, loop.dst_stride};
      loop.dst_stride = bytes;
      if (repeats) loop.extent = 1;
      bytes *= loop.extent;
    }
    return staged;
  }

  // That conversion reads the source in order, as packing would.
  bool narrows_first() const {
    return dst_bytes_ < src_bytes_ && src_run_length(loops_, src_bytes_) >= kConvertStep;
  }

  bool wants_packing() const {
    if (uses_table(loops_)) return tile_.converted != nullptr;
    if (settings_.pack >= 0 || tile_.from != kSource || narrows_first()) return settings_.pack == 1;
    int64_t span = 0;
    for (const Loop& loop : loops_) span += (loop.extent - 1) * std::abs(loop.src_stride);
    if (span < tuning_.l1_bytes) return false;
    const Nest nest(src_bytes_, loops_);
    return nest.bytes < kLaneBytes && crowds_a_cache_set(nest, tuning_.l1_bytes) &&
           src_run_length(loops_, src_bytes_) * src_bytes_ >= kLineBytes;
  }

  bool move(const Loops& loops, int64_t element_bytes, std::optional<Place> to,
            std::string_view kernel) {
    Stage& stage = stages_.emplace_back();
    stage.job.limit = tile_.pitch;
    if (!choose_move(Nest(element_bytes, loops), simd_, stage, kernel)) return false;
    stage.start.src += skipped_;
    stage.to = to.value_or(other_than(tile_.from));
    stage.from = std::exchange(tile_.from, stage.to);
    kernel_ = stage.kernel;
    return true;
  }

  void stream(const Loops& loops) {
    Stage& stage = stages_.emplace_back();
    choose_stream(Nest(dst_bytes_, loops), *simd_, stage);
    stage.from = tile_.from;
  }

  // The loops to an array in scratch memory that is in the source's order. The tile is then read
  // from there. Returns where its first element lies, since some loops may run backwards.
  std::pair<Loops, int64_t> in_source_order(int64_t element_bytes) {
    Loops first = loops_;
    int64_t start = 0;
    int64_t stride = element_bytes;
    for (const int i : order_on(&Loop::src_stride, first)) {
      const bool runs_backwards = first[i].src_stride < 0;
      loops_[i].src_stride = first[i].dst_stride = runs_backwards ? -stride : stride;
      loops_[i].table_stride = 0;
      if (runs_backwards) start += (first[i].extent - 1) * stride;
      stride *= first[i].extent;
    }
    return {std::move(first), start};
  }

  void pack() {
    const auto [first, start] = in_source_order(src_bytes_);
    move(first, src_bytes_, std::nullopt, {});
    stages_.back().start.dst += skipped_ = start;
  }

  void convert_rows(const Loops& loops, std::optional<Place> to) {
    const int first = stages_.size();
    const Place from = std::exchange(
        tile_.from, add_row_conversion(*tile_.converted, loops, simd_, tile_.from, to, stages_));
    const auto reads = [&](const Stage& stage) { return stage.from == from; };
    std::find_if(stages_.begin() + first, stages_.end(), reads)->start.src += skipped_;
  }

  bool convert() {
    const bool forces_move = !settings_.kernel.empty() && settings_.kernel != kConvertKernel;
    const std::string_view forced = forces_move ? settings_.kernel : "";
    if (!forces_move && convert_in_one_go()) {
      kernel_ = kConvertKernel;
      return true;
    }
    if (!(narrows_first() ? convert_then_move(forced) : move_then_convert(forced))) return false;
    if (!settings_.kernel.empty()) kernel_ = settings_.kernel;
    return true;
  }

  bool convert_in_one_go() {
    if (row_length(loops_, src_bytes_, dst_bytes_) >= kConvertStep) {
      convert_rows(loops_, end_);
      return true;
    }
    const Place to = end_.value_or(other_than(tile_.from));
    if (!add_pixel_conversion(*tile_.converted, loops_, simd_, tile_.from, to, stages_))
      return false;
    stages_.back().start.src += skipped_;
    tile_.from = to;
    return true;
  }

  bool convert_then_move(std::string_view forced) {
    const auto [first, start] = in_source_order(dst_bytes_);
    convert_rows(first, std::nullopt);
    stages_.back().start.dst += skipped_ = start;
    return move(loops_, dst_bytes_, end_, forced);
  }

  // Rows that are too short for a conversion take one more move, from scratch memory.
  bool move_then_convert(std::string_view forced) {
    Loops dense = loops_;
    lay_densely(dense, &Loop::dst_stride, src_bytes_);
    if (!move(dense, src_bytes_, std::nullopt, forced)) return false;
    skipped_ = 0;  // The move has laid the tile out anew.
    lay_densely(loops_, &Loop::src_stride, src_bytes_);
    if (!end_ || row_length(loops_, src_bytes_, dst_bytes_) >= kConvertStep) {
      convert_rows(loops_, end_);
      return true;
    }
    dense = loops_;
    lay_densely(dense, &Loop::dst_stride, dst_bytes_);
    convert_rows(dense, std::nullopt);
    lay_densely(loops_, &Loop::src_stride, dst_bytes_);
    const std::string_view main = kernel_;
    move(loops_, dst_bytes_, end_, {});
    kernel_ = main;
    return true;
  }

  Tile& tile_;
  Loops& loops_;  // From where the tile is now.
  const Tuning& tuning_;
  const Simd* simd_ = tuning_.simd;
  const Settings& settings_;
  Stages& stages_;
  int64_t src_bytes_;
  int64_t dst_bytes_;
  int64_t skipped_ = 0;       // Where the tile's first element lies in scratch memory.
  std::optional<Place> end_;  // Absent if the tile is to end in scratch memory, for a stream.
  std::string_view kernel_;
};

}  // namespace

std::string_view add_route(Tile& tile, const Tuning& tuning, const Settings& settings,
                           Stages& stages) {
  const int before = stages.size();
  const std::string_view kernel = RoutePlanner(tile, tuning, settings, stages).plan();
  if (kernel.empty()) stages.truncate(before);
  return kernel;
}

}  // namespace restride::cpu
