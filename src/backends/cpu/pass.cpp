// Boxes that reach into each other's stretch of the output form a region, which is run in bands.
// Band i of n is the i-th n-th of the blocks of each box. Boxes that lie side by side have the same
// outer loops, so that keeps them in step, and a cache line that they share is still in the cache
// when the second of them writes it.
#include "backends/cpu/pass.hpp"

#include <algorithm>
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

struct Region {
  size_t first;  // Its bundles are [first, end).
  size_t end;
  int64_t start;  // How many bytes the regions before it write.
  int64_t bytes = 0;
  int64_t band_bytes = 0;
  int64_t band_count = 0;
};

std::vector<Region> find_regions(std::span<const Bundle> bundles) {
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

Surroundings surroundings_of(const Bundle& bundle, const Region& region, Surroundings pass) {
  const CopyPlan& plan = bundle.plan();
  pass.space = bundle.space;
  if (region.band_count > 1 && dst_run_bytes(plan) < kThinRunBytes) {
    pass.most_block_bytes = std::max(kLineBytes, dst_bytes(plan) / region.band_count);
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
  add({plan.element_bytes, around.most_block_bytes, around.space.bits, std::ssize(plan.loops)});
  add_all(plan.loops);
  if (!plan.conversion) return;
  const auto& [from, to, scale, bias, first_index] = *plan.conversion;
  add({static_cast<int64_t>(from.kind), static_cast<int64_t>(to.kind), to.size, first_index});
  add_all(scale);
  add_all(bias);
}

class BandedPass {
 public:
  explicit BandedPass(std::span<const Bundle> bundles)
      : bundles_(bundles), regions_(find_regions(bundles)) {
    Surroundings pass;
    for (const Bundle& bundle : bundles) pass.add(bundle.plan());
    bytes_ = pass.written_bytes;
    copy_of_.reserve(bundles.size());
    std::unordered_map<std::string, size_t> known;
    std::string key;
    for (Region& region : regions_) {
      cut_into_bands(region, bytes_);
      for (size_t i = region.first; i < region.end; ++i) {
        const Surroundings around = surroundings_of(bundles[i], region, pass);
        set_key(bundles[i].plan(), around, key);
        const auto [found, is_new] = known.try_emplace(key, copies_.size());
        if (is_new) add_copy(bundles[i].plan(), around);
        copy_of_.push_back(found->second);
      }
    }
  }

  const TileKernel& kernel_of(size_t bundle) const { return *copies_[copy_of_[bundle]].kernel; }
  int64_t footprint() const { return footprint_; }

  std::string describe() const {
    int64_t bands = 0;
    for (const Region& region : regions_) bands += region.band_count;
    return text("as one job of {} {}{}", bands, bands == 1 ? "band" : "bands",
                streamer_ != nullptr ? ", which streams long runs past the cache" : "");
  }

  void run(const PassArgs& args) const {
    parallelize(args.options.executor, bytes_, bytes_,
                [&](int64_t begin, int64_t end) { run_bands(args, begin, end); });
  }

 private:
  void add_copy(const CopyPlan& plan, const Surroundings& around) {
    copies_.push_back(prepare_blocks(plan, around, tile_kernels()));
    if (copies_.back().streamer != nullptr) streamer_ = copies_.back().streamer;
    footprint_ += kernel_footprint(plan);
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
      for (int64_t band = band_at(begin), last = band_at(end); band < last; ++band) {
        for (size_t i = region->first; i < region->end; ++i) {
          run_share(args, i, band, region->band_count);
        }
      }
    }
    if (streamer_ != nullptr) finish_streaming(*streamer_);
  }

  void run_share(const PassArgs& args, size_t bundle, int64_t band, int64_t band_count) const {
    const BlockedCopy& copy = copies_[copy_of_[bundle]];
    const int64_t begin = ceil_div(copy.block_count * band, band_count);
    const int64_t end = ceil_div(copy.block_count * (band + 1), band_count);
    if (begin == end) return;
    const std::span<const BoxCopy> boxes = bundles_[bundle].boxes;
    const std::byte* sources[kMaxBundled];
    for (size_t i = 0; i < boxes.size(); ++i) sources[i] = args.src_of(boxes[i]).pointer();
    copy.run(sources, args.dst_of(boxes[0]).pointer(), begin, end);
  }

  std::span<const Bundle> bundles_;
  std::vector<Region> regions_;
  std::vector<BlockedCopy> copies_;  // Bundles of one shape share one.
  std::vector<size_t> copy_of_;      // For each bundle.
  int64_t bytes_ = 0;
  int64_t footprint_ = 0;
  const Simd* streamer_ = nullptr;  // Null unless some copy streams.
};

}  // namespace

JointRun prepare_pass(std::span<const Bundle> bundles, const Device& /*device*/) {
  int64_t written = 0;
  for (const Bundle& bundle : bundles) {
    if (!fits_an_address_space(bundle.plan())) return {};
    written += dst_bytes(bundle.plan());
  }
  if (written > kMostSpanBytes) return {};
  const auto pass = std::make_shared<const BandedPass>(bundles);
  std::vector<const Kernel*> kernels(bundles.size());
  for (size_t i = 0; i < kernels.size(); ++i) kernels[i] = &table_row(pass->kernel_of(i));
  return {[pass](const PassArgs& args) { pass->run(args); }, std::move(kernels),
          [pass] { return pass->describe(); }, pass->footprint()};
}

}  // namespace restride::cpu
