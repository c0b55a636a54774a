// Finds the lanes and the picks for simd/shuffle.hpp. A lane of the destination holds some steps of
// its innermost loops, and a lane of the source some of its own. A step of the routine covers both,
// and the indices that they share are a cell.
#include <algorithm>
#include <bit>

#include "backends/cpu/stage.hpp"

namespace restride::cpu {
namespace {

// How many steps of a loop a lane holds on each side.
struct Cover {
  int src = 1;
  int dst = 1;

  int both() const { return std::min(src, dst); }
  int either() const { return std::max(src, dst); }
  // The lanes that one side needs to cover the other's steps. The last may overlap the one before.
  int lanes(int Cover::*side) const {
    return this->*side == either() ? 1 : (either() - 1) / this->*side + 1;
  }
  int start_of(int lane, int Cover::*side) const {
    return std::min(lane * this->*side, either() - this->*side);
  }
};
using Covers = SmallVector<Cover>;

// No offer that stores so many bytes of each lane costs less than this.
Cost least_cost(const Nest& nest, int64_t lane_bytes, int64_t stored) {
  const auto bytes = static_cast<Cost>(element_count(nest.loops) * nest.bytes);
  return bytes / static_cast<Cost>(stored) * (lane_bytes == kLineBytes ? 15 : 6.5);
}

class LanePlanner {
 public:
  LanePlanner(const Nest& nest, const Simd& simd, int lane_bytes)
      : nest_(nest),
        loops_(nest.loops),
        simd_(simd),
        lane_(lane_bytes),
        covers_(loops_.size(), {}) {
    for (const int i : order_on(&Loop::src_stride, loops_)) {
      if (loops_[i].src_stride != 0) src_order_.push_back(i);
    }
    for (int i = loops_.size() - 1; i >= 0; --i) dst_order_.push_back(i);
  }

  // Starts from full lanes, and shortens them until the cells fit.
  void offer(Stage& best) {
    fill_dst_lane();
    const int64_t longest = dst_bytes();
    std::optional<Covers> chosen;
    do {
      if (least_cost(nest_, lane_, dst_bytes()) >= best.cost) break;
      fill_src_lane();
      int fitting = 0;
      do {
        if (!count_lanes()) continue;
        ++fitting;
        if (beats(best)) chosen = covers_;
      } while (fitting < 2 && shorten(src_order_, &Cover::src));
    } while (shorten(dst_order_, &Cover::dst) && 2 * dst_bytes() >= longest);
    if (!chosen) return;
    covers_ = *chosen;
    count_lanes();
    set_job(best);
  }

 private:
  void fill_dst_lane() {
    int64_t bytes = nest_.bytes;
    for (const int i : dst_order_) {
      if (loops_[i].dst_stride != bytes) return;
      covers_[i].dst = static_cast<int>(std::min(loops_[i].extent, lane_ / bytes));
      if (covers_[i].dst < loops_[i].extent) return;
      bytes *= covers_[i].dst;
    }
  }

  // A loop that repeats its source needs no room in the lane.
  void fill_src_lane() {
    for (int i = 0; i < loops_.size(); ++i)
      covers_[i].src = loops_[i].src_stride == 0 ? covers_[i].dst : 1;
    int64_t room = lane_ - nest_.bytes;
    for (const int i : src_order_) {
      const int64_t stride = std::abs(loops_[i].src_stride);
      if (stride > room) return;
      covers_[i].src = static_cast<int>(std::min(loops_[i].extent, 1 + room / stride));
      room -= (covers_[i].src - 1) * stride;
    }
  }

  // Takes the outermost loop of a lane down to a power of two.
  bool shorten(const LoopOrder& order, int Cover::*side) {
    for (int place = order.size() - 1; place >= 0; --place) {
      int& steps = covers_[order[place]].*side;
      if (steps == 1) continue;
      steps = static_cast<int>(std::bit_floor(static_cast<unsigned>(steps - 1)));
      return true;
    }
    return false;
  }

  int64_t dst_bytes() const {
    int64_t bytes = nest_.bytes;
    for (const Cover& cover : covers_) bytes *= cover.dst;
    return bytes;
  }

  int in_cell(int i) const { return loops_[i].src_stride == 0 ? 1 : covers_[i].both(); }

  // Whether the cells fit.
  bool count_lanes() {
    int loads = 1;
    int64_t cell_bytes = nest_.bytes;
    stores_ = 1;
    for (int i = 0; i < loops_.size(); ++i) {
      loads *= covers_[i].lanes(&Cover::src);
      stores_ *= covers_[i].lanes(&Cover::dst);
      cell_bytes *= in_cell(i);
    }
    ways_ = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(loads, stores_))));
    return ways_ <= kMaxWays && ways_ * cell_bytes <= lane_;
  }

  // The loop that takes the destination's runs on from one step to the next, or -1.
  int continuing_loop() const {
    int64_t run = nest_.bytes;
    for (const int i : dst_order_) {
      if (loops_[i].dst_stride != run) break;
      if (covers_[i].either() < loops_[i].extent) return i;
      run *= loops_[i].extent;
    }
    return -1;
  }

  // A short lane of the destination may be stored whole only where the next step goes on from it.
  bool beats(Stage& best) const {
    constexpr Cost kExactStore = 12;
    const int continuing = continuing_loop();
    const bool overshoots = lane_ == kLaneBytes && dst_bytes() < kLaneBytes;
    SmallVector<int> steps;
    for (const Cover& cover : covers_) steps.push_back(cover.either());
    Offer offer{loops_, 0, 10, steps};
    if (continuing >= 0 && overshoots && loops_[continuing].extent >= 4 * steps[continuing])
      offer.inner = continuing;
    const int rounds = std::countr_zero(static_cast<unsigned>(ways_));
    const Cost shuffles = ways_ == 1 ? 1 : ways_ * (2 + rounds);
    if (lane_ == kLineBytes) {
      offer.each = 6 + 1.5 * (shuffles + ways_) + 6 * stores_;
    } else {
      const Cost lanes = simd_.vector_bytes > kLaneBytes ? 2 : 1;
      const Cost exact = 10 + kExactStore * stores_;
      offer.each = (4 + shuffles) / lanes + 1.5 * ways_ + 2.5 * stores_ +
                   (overshoots && offer.inner < 0 ? exact : 0);
      offer.per_repeat = 25 + (overshoots ? 2 * exact : exact / 2);
    }
    return offer.beats(best, simd_.shuffle(lane_, ways_), nest_.start);
  }

  void set_job(Stage& stage) const {
    Job& job = stage.job;
    job.bytes = dst_bytes();
    job.count = nest_.bytes;
    int64_t lowest = 0;
    job.sources = job.destinations = {0};
    for (const int i : dst_order_) {
      const Cover cover = covers_[i];
      if (cover.either() == 1) continue;
      const Loop& loop = loops_[i];
      add_terms(job.sources, cover.lanes(&Cover::src),
                [&](int lane) { return cover.start_of(lane, &Cover::src) * loop.src_stride; });
      add_terms(job.destinations, cover.lanes(&Cover::dst),
                [&](int lane) { return cover.start_of(lane, &Cover::dst) * loop.dst_stride; });
      job.count += (cover.src - 1) * std::abs(loop.src_stride);
      lowest += std::min<int64_t>((cover.src - 1) * loop.src_stride, 0);
    }
    stage.start.src += lowest;
    set_picks(job, static_cast<int>(-lowest));
    const int continuing = continuing_loop();
    const bool is_continued =
        continuing >= 0 && job.inner.dst_stride == loops_[continuing].dst_stride;
    job.limit = job.inner.extent;
    if (job.bytes < lane_)
      job.limit = is_continued ? job.limit - ceil_div(lane_ - job.bytes, job.inner.dst_stride) : 0;
  }

  void set_picks(Job& job, int first_byte) const {
    using Bytes = SmallVector<int, kLineBytes>;
    const int cell_room = static_cast<int>(lane_) / ways_;
    // The first shuffle takes each byte at `wanted` to its place in the cells.
    Bytes wanted{first_byte};
    Bytes places{0};
    Bytes second{0};
    const auto bytes = static_cast<int>(nest_.bytes);
    for (Bytes* list : {&wanted, &places, &second})
      add_terms(*list, bytes, [](int byte) { return byte; });
    int in_cells = bytes;    // What a step of the next loop adds within a cell,
    int loaded = cell_room;  // and what a lane of each side adds.
    int stored = cell_room;
    for (const int i : dst_order_) {
      const Cover cover = covers_[i];
      if (cover.either() == 1) continue;
      const int shared = in_cell(i);
      const int stores = cover.lanes(&Cover::dst);
      const auto stride = static_cast<int>(cover.src > 1 ? loops_[i].src_stride : 0);
      add_terms(wanted, stores * shared, [&](int k) {
        return (cover.start_of(k / shared, &Cover::dst) + k % shared) * stride;
      });
      add_terms(places, stores * shared,
                [&](int k) { return k / shared * stored + k % shared * in_cells; });
      add_terms(second, cover.dst, [&](int step) {
        const int lane = step / cover.src;
        return lane * loaded + (step - cover.start_of(lane, &Cover::src)) % shared * in_cells;
      });
      in_cells *= shared;
      loaded *= cover.lanes(&Cover::src);
      stored *= stores;
    }
    job.picks = {};
    for (int i = 0; i < wanted.size(); ++i)
      job.picks[0][places[i]] = static_cast<uint8_t>(wanted[i]);
    // A single lane needs only the second shuffle.
    for (int i = 0; i < second.size(); ++i) {
      job.picks[1][i] = static_cast<uint8_t>(ways_ > 1 ? second[i] : job.picks[0][second[i]]);
    }
  }

  const Nest& nest_;
  const Loops& loops_;
  const Simd& simd_;
  int64_t lane_;
  LoopOrder src_order_;
  LoopOrder dst_order_;
  Covers covers_;
  int stores_ = 1;
  int ways_ = 1;
};

}  // namespace

void offer_shuffle(const Nest& nest, const Simd* simd, Stage& best) {
  // Working out the lanes takes about as long as this does.
  constexpr Cost kWorthTrying = 500;
  if (nest.loops.empty() || best.cost < kWorthTrying) return;
  for (const int64_t lane : {kLineBytes, kLaneBytes}) {
    if (nest.bytes < lane && least_cost(nest, lane, lane) < best.cost &&
        simd->shuffle(lane, 1) != nullptr) {
      LanePlanner(nest, *simd, static_cast<int>(lane)).offer(best);
    }
  }
}

}  // namespace restride::cpu
