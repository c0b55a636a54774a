// Boxes that reach into each other's stretch of the output form a region, which is run in bands.
// Band i of n is the i-th n-th of the blocks of each box. Boxes that lie side by side have the same
// outer loops, so that keeps them in step, and a cache line that they share is still in the cache
// when the second of them writes it.
//
// Short runs cannot be streamed, since most of their cache lines are shared. So where the boxes of
// a large region repeat together, each band is a slab: a contiguous part of the output, which is
// put together in scratch memory and then streamed whole.
#include "backends/cpu/pass.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <string>
#include <unordered_map>

#include "backends/cpu/device.hpp"
#include "backends/cpu/driver.hpp"
#include "backends/cpu/threads.hpp"
#include "base/arithmetic.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

// Every band visits each bundle of its region. Beyond this many, a new region starts.
constexpr size_t kMostBundlesInRegion = 128;

// With runs as long as this, a box shares few of its cache lines with its neighbours.
constexpr int64_t kThinRunBytes = 8 * kLineBytes;

struct PlannedBundle {
  std::span<const BoxCopy> boxes;
  SourceSpace space;
  CopyPlan copy;

  const CopyPlan& plan() const { return copy; }
};

std::vector<PlannedBundle> plan_bundles(std::vector<BoxCopy>& boxes) {
  std::vector<PlannedBundle> planned;
  for (const Bundle& bundle : bundle_boxes(boxes)) {
    CopyPlan plan = for_a_kernel_table(bundle.joined());
    SourceSpace space;
    for (Loop& loop : plan.loops) {
      if (std::exchange(loop.table_stride, 0) == 0) continue;
      space.bits =
          static_cast<int>(std::bit_width(static_cast<uint64_t>(src_span_bytes(plan)))) + 1;
      loop.src_stride = space.stride();
    }
    planned.push_back({bundle.boxes, space, std::move(plan)});
  }
  return planned;
}

struct Region {
  size_t first;  // Its bundles are [first, end).
  size_t end;
  int64_t start;  // How many bytes the regions before it write.
  int64_t bytes = 0;
  int64_t band_bytes = 0;
  int64_t band_count = 0;
  StreamJob slab = {};  // Empty unless the bands are slabs.
};

std::vector<Region> find_regions(std::span<const PlannedBundle> bundles) {
  std::vector<Region> regions;
  int64_t reach = INT64_MIN;
  int64_t written = 0;
  for (size_t i = 0; i < bundles.size(); ++i) {
    const CopyPlan& plan = bundles[i].plan();
    if (plan.dst_offset >= reach || i - regions.back().first == kMostBundlesInRegion) {
      regions.push_back({i, i, written});
      reach = plan.dst_offset;
    }
    reach = std::max(reach, plan.dst_offset + dst_span_bytes(plan));
    regions.back().end = i + 1;
    regions.back().bytes += dst_bytes(plan);
    written += dst_bytes(plan);
  }
  return regions;
}

// A few bands fit in the L2 cache, and each thread gets many. But a band must be worth its visits.
void cut_into_bands(Region& region, int64_t pass_bytes) {
  const Machine& m = machine();
  const int64_t visits = static_cast<int64_t>(region.end - region.first);
  const int64_t wanted = std::max(std::min(pass_bytes / kLeastBlocks, m.l2_bytes / 4), m.l1_bytes);
  region.band_bytes = std::max(wanted, visits * m.l1_bytes / 16);
  region.band_count = ceil_div(region.bytes, region.band_bytes);
}

// The bytes after which all the region's boxes repeat, or 0 if they do not, or leave gaps.
int64_t period_of(std::span<const PlannedBundle> bundles, int64_t region_bytes) {
  int64_t period = 0;
  for (const PlannedBundle& bundle : bundles) {
    const Loops& loops = bundle.plan().loops;
    if (loops.empty() || loops[0].scale_stride != 0) return 0;
    if (!continues(region_bytes, loops[0].dst_stride, loops[0].extent)) return 0;
    period = std::max(period, loops[0].dst_stride);
  }
  const int64_t start = bundles[0].plan().dst_offset;
  const auto fits = [&](const PlannedBundle& bundle) {
    const CopyPlan& plan = bundle.plan();
    const bool joins_sources =
        bundle.space.has_several() && plan.loops[0].src_stride == bundle.space.stride();
    return period % plan.loops[0].dst_stride == 0 && !joins_sources &&
           plan.dst_offset + dst_span_bytes(plan) <= start + region_bytes;
  };
  return std::all_of(bundles.begin(), bundles.end(), fits) ? period : 0;
}

// Makes the region's bands slabs, if most of its bytes lie in short runs and it can.
void cut_into_slabs(Region& region, std::span<const PlannedBundle> bundles) {
  int64_t thin_bytes = 0;
  for (const PlannedBundle& bundle : bundles) {
    if (dst_run_bytes(bundle.plan()) < kThinRunBytes) thin_bytes += dst_bytes(bundle.plan());
  }
  if (bundles.size() < 2 || 2 * thin_bytes < region.bytes) return;
  const Machine& m = machine();
  const int64_t period = period_of(bundles, region.bytes);
  if (period == 0 || period > std::min(m.l2_bytes / 2, Scratch::kSlabBytes)) return;
  int64_t periods = std::max<int64_t>(std::min(m.l1_bytes / 2, Scratch::kSlabBytes) / period, 1);
  while (region.bytes / period % periods != 0) --periods;
  if (periods * period < std::max(m.l1_bytes / 16, kLineBytes)) return;
  region.band_bytes = periods * period;
  region.band_count = region.bytes / region.band_bytes;
  region.slab = {region.band_bytes, {{0, 0}}};
}

Surroundings surroundings_of(const PlannedBundle& bundle, const Region& region, Surroundings pass) {
  const CopyPlan& plan = bundle.plan();
  pass.space = bundle.space;
  if (region.band_count > 1 && dst_run_bytes(plan) < kThinRunBytes) {
    pass.most_block_bytes = std::max(kLineBytes, dst_bytes(plan) / region.band_count);
  } else if (region.band_count > 1 && region.end - region.first > 1) {
    pass.most_block_bytes = region.band_bytes;
  }
  return pass;
}

// Sets `key` to all that decides how a copy is prepared. Offsets and constants are no part of it.
void set_key(const CopyPlan& plan, const Surroundings& around, std::string& key) {
  const auto add_all = [&]<class T>(const std::vector<T>& values) {
    key.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  };
  const auto add = [&](std::initializer_list<int64_t> numbers) {
    key.append(reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(int64_t));
  };
  key.clear();
  add({plan.element_bytes, around.written_bytes, around.most_block_bytes, around.space.bits,
       std::ssize(plan.loops)});
  add_all(plan.loops);
  if (!plan.conversion) return;
  const auto& [from, to, scale, bias, first_index] = *plan.conversion;
  add({static_cast<int64_t>(from.kind), static_cast<int64_t>(to.kind), to.size, first_index});
  add_all(scale);
  add_all(bias);
}

class BandedPass final : public PreparedPass {
 public:
  explicit BandedPass(Pass whole)
      : pass_(std::move(whole)),
        bundles_(plan_bundles(pass_.copies)),
        regions_(find_regions(bundles_)) {
    const std::span<const PlannedBundle> bundles = bundles_;
    Surroundings pass;
    for (const PlannedBundle& bundle : bundles) pass.add(bundle.plan());
    bytes_ = pass.written_bytes;
    copy_of_.reserve(bundles.size());
    const Simd* streamer = pass.streamer(Access::Sequential);
    std::unordered_map<std::string, size_t> known;
    std::string key;
    const auto prepare = [&](const CopyPlan& plan, const Surroundings& around) {
      set_key(plan, around, key);
      const auto [found, is_new] = known.try_emplace(key, copies_.size());
      if (is_new) add_copy(plan, around);
      copy_of_.push_back(found->second);
    };
    for (Region& region : regions_) {
      const auto own = bundles.subspan(region.first, region.end - region.first);
      cut_into_bands(region, bytes_);
      if (streamer != nullptr) cut_into_slabs(region, own);
      if (region.slab.bytes > 0) streamer_ = streamer;
      for (const PlannedBundle& bundle : own) {
        if (region.slab.bytes == 0) {
          prepare(bundle.plan(), surroundings_of(bundle, region, pass));
        } else {
          prepare(part_in_slab(bundle, region), {.space = bundle.space});
        }
      }
    }
  }

  int64_t footprint() const override { return footprint_ + 2 * restride::footprint_of(pass_); }

  std::string report(std::vector<CopyReport>& copies) const override {
    for (size_t i = 0; i < bundles_.size(); ++i) {
      const TileKernel& kernel = *copies_[copy_of_[i]].kernel;
      copies.push_back(
          {bundles_[i].boxes, kernel.name,
           [&] { return text("\n  kernel {}; it accepts {}\n", kernel.name, kernel.accepts); }});
    }
    int64_t bands = 0;
    int64_t slabs = 0;
    for (const Region& region : regions_) {
      bands += region.band_count;
      slabs += region.slab.bytes > 0 ? region.band_count : 0;
    }
    return text("they run together, as one job of {} {}{}{}\n", bands,
                bands == 1 ? "band" : "bands",
                slabs > 0 ? text(" ({} put together as slabs)", slabs) : "",
                streamer_ != nullptr ? ", which streams long runs past the cache" : "");
  }

  void run(const PassArgs& args) const override {
    parallelize(args.executor, bytes_, bytes_,
                [&](int64_t begin, int64_t end) { run_bands(args, begin, end); });
  }

 private:
  void add_copy(const CopyPlan& plan, const Surroundings& around) {
    copies_.push_back(prepare_blocks(plan, around, tile_kernels()));
    if (copies_.back().streamer != nullptr) streamer_ = copies_.back().streamer;
    footprint_ += 1024 + 8 * std::min<int64_t>(dst_bytes(plan), 4096);
  }

  const CopyPlan& part_in_slab(const PlannedBundle& bundle, const Region& region) {
    CopyPlan& part = slab_parts_.emplace_back(bundle.plan());
    part.loops[0].extent /= region.band_count;
    if (part.loops[0].extent == 1) part.loops.erase(part.loops.begin());
    return part;
  }

  // Runs the bands that start within these bytes of the job.
  void run_bands(const PassArgs& args, int64_t begin, int64_t end) const {
    auto region = std::partition_point(regions_.begin(), regions_.end(),
                                       [&](const Region& r) { return r.start + r.bytes <= begin; });
    for (; region != regions_.end() && region->start < end; ++region) {
      const auto band_at = [&](int64_t place) {
        return ceil_div(std::clamp<int64_t>(place - region->start, 0, region->bytes),
                        region->band_bytes);
      };
      run_region(args, *region, band_at(begin), band_at(end));
    }
    if (streamer_ != nullptr) finish_streaming(*streamer_);
  }

  // A bundle that has its region to itself need not stop between bands.
  void run_region(const PassArgs& args, const Region& region, int64_t begin, int64_t end) const {
    if (region.end - region.first == 1) return run_share(args, region, region.first, begin, end);
    for (int64_t band = begin; band < end; ++band) {
      if (region.slab.bytes > 0) {
        run_slab(args, region, band);
        continue;
      }
      for (size_t i = region.first; i < region.end; ++i) run_share(args, region, i, band, band + 1);
    }
  }

  void run_share(const PassArgs& args, const Region& region, size_t bundle, int64_t first_band,
                 int64_t end_band) const {
    const BlockedCopy& copy = copies_[copy_of_[bundle]];
    const int64_t begin = ceil_div(copy.block_count * first_band, region.band_count);
    const int64_t end = ceil_div(copy.block_count * end_band, region.band_count);
    if (begin == end) return;
    run_blocks(args, bundle, 0, args.dst_of(bundles_[bundle].boxes[0]).pointer(), begin, end);
  }

  // Runs some of a bundle's blocks, from `skipped` bytes into each of its sources.
  void run_blocks(const PassArgs& args, size_t bundle, int64_t skipped, std::byte* dst,
                  int64_t begin, int64_t end) const {
    const std::span<const BoxCopy> boxes = bundles_[bundle].boxes;
    const std::byte* sources[kMaxBundled];
    for (size_t i = 0; i < boxes.size(); ++i)
      sources[i] = args.src_of(boxes[i]).pointer() + skipped;
    copies_[copy_of_[bundle]].run(sources, dst, begin, end);
  }

  void run_slab(const PassArgs& args, const Region& region, int64_t band) const {
    Scratch& scratch = thread_scratch();
    std::byte* const start = args.dst_of(bundles_[region.first].boxes[0]).pointer();
    for (size_t i = region.first; i < region.end; ++i) {
      const Loop& outer = bundles_[i].plan().loops[0];
      const int64_t skipped = outer.extent / region.band_count * band * outer.src_stride;
      std::byte* const dst = scratch.slab + (args.dst_of(bundles_[i].boxes[0]).pointer() - start);
      run_blocks(args, i, skipped, dst, 0, copies_[copy_of_[i]].block_count);
    }
    const Footprint nothing;
    Prefetcher idle(nullptr, nothing);
    streamer_->stream(region.slab, scratch.slab, start + band * region.slab.bytes, idle,
                      scratch.partial_lines);
  }

  Pass pass_;
  std::vector<PlannedBundle> bundles_;
  std::deque<CopyPlan> slab_parts_;  // The prepared copies refer to them.
  std::vector<Region> regions_;
  std::vector<BlockedCopy> copies_;  // Bundles of one shape share one.
  std::vector<size_t> copy_of_;      // For each bundle.
  int64_t bytes_ = 0;
  int64_t footprint_ = 0;
  const Simd* streamer_ = nullptr;  // Null unless some copy streams.
};

}  // namespace

std::unique_ptr<PreparedPass> prepare_together(Pass& pass) {
  constexpr int64_t kMaxBytes = int64_t{1} << 44;
  int64_t written = 0;
  for (const BoxCopy& box : pass.copies) {
    if (std::max(src_span_bytes(box.plan), dst_span_bytes(box.plan)) > kMaxBytes) return nullptr;
    written += dst_bytes(box.plan);
  }
  return written > kMostSpanBytes ? nullptr : std::make_unique<BandedPass>(std::move(pass));
}

}  // namespace restride::cpu
