#include "backends/cpu/executor.hpp"

#include <cstring>

#include "backends/cpu/simd/moves.hpp"
#include "base/thread_spare.hpp"

namespace restride::cpu {
namespace {

// Goes through the tiles of each block, and from block to block, in the order of the cuts.
class TileCursor {
 public:
  TileCursor(const Tiling& tiling, int64_t block)
      : cuts_(tiling.cuts), block_(block), at_(tiling.cuts.size(), {}) {
    for (int c = at_.size() - 1; c >= 0; --c) {
      const int64_t blocks = ceil_div(cuts_[c].count, cuts_[c].in_block);
      at_[c].first = at_[c].tile = block % blocks * cuts_[c].in_block;
      block /= blocks;
    }
  }

  int64_t block() const { return block_; }

  void advance() {
    for (int c = at_.size() - 1; c >= 0; --c) {
      if (++at_[c].tile < std::min(at_[c].first + cuts_[c].in_block, cuts_[c].count)) return;
      at_[c].tile = at_[c].first;
    }
    ++block_;
    for (int c = at_.size() - 1; c >= 0; --c) {
      const int64_t next = at_[c].first + cuts_[c].in_block;
      at_[c].first = at_[c].tile = next < cuts_[c].count ? next : 0;
      if (next < cuts_[c].count) return;
    }
  }

  Offsets offsets(const Loops& grid) const {
    Offsets sum;
    for (int c = 0; c < at_.size(); ++c) sum.advance(grid[c], at_[c].tile);
    return sum;
  }

  int shape() const {
    int number = 0;
    for (int c = 0; c < at_.size(); ++c)
      number |= at_[c].tile + 1 == cuts_[c].count ? cuts_[c].shape_bit : 0;
    return number;
  }

  int64_t slot() const {
    int64_t sum = 0;
    for (int c = 0; c < at_.size(); ++c) sum += (at_[c].tile - at_[c].first) * cuts_[c].slot_stride;
    return sum % PartialLines::kCount;
  }

 private:
  struct Position {
    int64_t first;  // Of the block.
    int64_t tile;
  };
  std::span<const Cut> cuts_;
  int64_t block_;
  SmallVector<Position> at_;
};

// One thread's share of a run.
class Worker {
 public:
  Worker(const Schedule& schedule, const PassArgs& args, Scratch* scratch)
      : schedule_(schedule), args_(args), scratch_(scratch) {
    if (scratch == nullptr) return;
    context_.partial = &scratch->partial;
    for (int place = kScaleRow; place < kPlaceCount; ++place)
      places_[place] = scratch->at(static_cast<Place>(place));
  }

  // Runs the bands that start within these bytes of the schedule.
  void run(int64_t begin, int64_t end) {
    const auto& regions = schedule_.regions;
    const auto* region = std::partition_point(
        regions.begin(), regions.end(), [&](const auto& r) { return r.start + r.bytes <= begin; });
    for (; region != regions.end() && region->start < end; ++region) {
      if (region->bytes <= region->band_bytes) {
        if (region->start >= begin) run_bands(*region, 0, 1, 1);
        continue;
      }
      const auto band_at = [&](int64_t place) {
        return ceil_div(std::clamp<int64_t>(place - region->start, 0, region->bytes),
                        region->band_bytes);
      };
      const int64_t count = ceil_div(region->bytes, region->band_bytes);
      // A part that has its region to itself need not stop between bands.
      const int64_t step = region->end - region->first == 1 ? count : 1;
      for (int64_t band = band_at(begin), last = band_at(end); band < last; band += step) {
        run_bands(*region, band, std::min(band + step, last), count);
      }
    }
    if (schedule_.streams) scratch_->finish_streaming(*schedule_.tuning.simd);
  }

 private:
  // Band i of n is the i-th n-th of each part's blocks. Parts that lie side by side have the same
  // outer loops, so that keeps them in step.
  void run_bands(const Schedule::Region& region, int64_t first, int64_t end, int64_t count) {
    for (int i = region.first; i < region.end; ++i) {
      const Schedule::Part& part = schedule_.parts[i];
      const Tiling& tiling = schedule_.tilings[part.tiling];
      if (tiling.cuts.empty() && tiling.copy_count == 1) {
        if (first == 0) run_tile(schedule_.copies[tiling.first_copy], part.boxes[0], 0, {}, 0, 0);
        continue;
      }
      const auto block_at = [&](int64_t band) {
        return tiling.block_count / count * band +
               ceil_div(tiling.block_count % count * band, count);
      };
      run_blocks(part, tiling, block_at(first), block_at(end));
    }
  }

  void run_blocks(const Schedule::Part& part, const Tiling& tiling, int64_t begin, int64_t end) {
    if (begin == end) return;
    TileCursor tile(tiling, begin);
    TileCursor ahead = tile;
    const int64_t lead = std::max(tiling.src_lead, tiling.dst_lead);
    for (int64_t i = 0; i < lead && ahead.block() < tiling.block_count; ++i) ahead.advance();
    for (int last_shape = -1; tile.block() < end; tile.advance()) {
      const int shape = tile.shape();
      const bool has_ahead = lead > 0 && ahead.block() < tiling.block_count;
      if (tiling.settings.stream == 1) context_.slot = tile.slot();
      for (int i = 0; i < tiling.copy_count; ++i) {
        const Copy& copy = schedule_.copies[tiling.first_copy + i];
        const bool has_box = i < std::ssize(part.boxes);
        const BoxCopy& box = part.boxes[has_box ? i : 0];
        // A constant that was gathered for the last tile is still in its place.
        if (tiling.copy_count > 1 && has_box && box.source < 0 && shape == last_shape) continue;
        const Offsets at = tile.offsets(copy.grid);
        const Offsets next = has_ahead ? ahead.offsets(copy.grid) : at;
        const int64_t src_ahead = looked_up(copy, box, next) - looked_up(copy, box, at);
        run_tile(copy, box, shape, at, tiling.src_lead > 0 ? src_ahead : 0,
                 tiling.dst_lead > 0 ? next.dst - at.dst : 0);
      }
      last_shape = shape;
      if (has_ahead) ahead.advance();
    }
  }

  int64_t entry_of(const BoxCopy& box, const Offsets& at) const {
    return args_.table[box.plan.table_offset + at.table];
  }

  int64_t looked_up(const Copy& copy, const BoxCopy& box, const Offsets& at) const {
    return at.src + (copy.looks_up_tiles ? entry_of(box, at) * box.lookup.pitch : 0);
  }

  void run_tile(const Copy& copy, const BoxCopy& box, int shape, const Offsets& at,
                int64_t src_ahead, int64_t dst_ahead) {
    if (copy.looks_up_tiles && !box.lookup.writes_at(entry_of(box, at))) return;
    places_[kSource] = args_.src_of(box).pointer() + looked_up(copy, box, at);
    places_[kDestination] = args_.dst_of(box).pointer() + at.dst;
    const uintptr_t src_end = address_of(places_[kSource]) - at.src + copy.src_reach;
    const auto [first, end] = copy.routes[shape];
    for (const Stage& stage : std::span(schedule_.stages).subspan(first, end - first)) {
      context_.src_ahead = stage.from == kSource ? src_ahead : 0;
      context_.dst_ahead = stage.to == kDestination ? dst_ahead : 0;
      context_.src_end = stage.from == kSource ? src_end : UINTPTR_MAX;
      if (box.lookup)
        context_.table = args_.table.data() + box.plan.table_offset + at.table + stage.start.table;
      if (stage.from == kScale || stage.from == kBias) {
        lay_out_operand(stage, box, at);
        continue;
      }
      if (stage.job.formula != Formula::Cast) find_operands(stage, box, at);
      stage.run(places_[stage.from], places_[stage.to], context_);
    }
  }

  const std::byte* operand(const BoxCopy& box, int which, int64_t index) const {
    const Conversion& conversion = *box.plan.conversion;
    if (!box.scaling.operands[which].is_indexed) return args_.operand_of(box, which).pointer();
    return args_.operand_of(box, which).pointer() +
           (conversion.first_index + index) * arithmetic_type(conversion.from, conversion.to).size;
  }

  void find_operands(const Stage& stage, const BoxCopy& box, const Offsets& at) {
    for (const int which : {0, 1}) {
      context_.operands[which] = stage.reads_scale_rows
                                     ? places_[kScaleRow + which]
                                     : operand(box, which, at.scale + stage.start.scale);
    }
  }

  // Most tiles have the scales of the one before.
  void lay_out_operand(const Stage& stage, const BoxCopy& box, const Offsets& at) {
    const int which = stage.from - kScale;
    const std::pair wanted(&stage, operand(box, which, at.scale));
    if (std::exchange(laid_out_[which], wanted) == wanted) return;
    context_.src_end = 0;
    stage.run(wanted.second, places_[stage.to], context_);
  }

  const Schedule& schedule_;
  const PassArgs& args_;
  Scratch* scratch_;
  std::byte* places_[kPlaceCount];
  Context context_;
  std::pair<const Stage*, const std::byte*> laid_out_[2] = {};
};

}  // namespace

void PartialLines::flush(int64_t slot) {
  std::byte* const end = std::exchange(ends[slot], nullptr);
  const auto bytes = static_cast<int64_t>(address_of(end) % kLineBytes);
  move_few<kLineBytes / 2>(lines[slot] + kLineBytes - bytes, end - bytes, bytes);
}

void Scratch::finish_streaming(const Simd& simd) {
  for (int64_t slot = 0; slot < partial.used; ++slot) {
    if (partial.ends[slot] != nullptr) partial.flush(slot);
  }
  partial.used = 0;
  simd.finish_streaming();
}

void run_schedule(const Schedule& schedule, const PassArgs& args) {
  const auto run = [&](int64_t begin, int64_t end) {
    if (!schedule.uses_scratch) return Worker(schedule, args, nullptr).run(begin, end);
    const ThreadSpare<Scratch> scratch;
    Worker(schedule, args, &*scratch).run(begin, end);
  };
  const int64_t least = schedule.tuning.thread_bytes;
  const int64_t shares = schedule.bytes < 2 * least ? 1 : schedule.bytes / least;
  parallelize(args.executor, schedule.bytes, shares, schedule.tasks, run);
}

}  // namespace restride::cpu
