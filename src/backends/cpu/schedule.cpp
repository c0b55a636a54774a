#include "backends/cpu/schedule.hpp"

#include <algorithm>

#include "backends/cpu/tiling.hpp"
#include "plan/bundles.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

// A plan may describe tensors that no memory could hold. Below this size, rounding a length up or
// taking a multiple of a stride cannot overflow.
constexpr int64_t kMaxSpanBytes = int64_t{1} << 48;
// Every band visits each part of its region. Beyond this many, a new region starts.
constexpr int kMaxPartsInRegion = 128;
// Each thread should get this many blocks, or the others would wait long for the last one.
constexpr int64_t kBlocksEach = 8;

// What the whole pass reads and writes.
struct Traffic {
  int64_t read = 0;
  int64_t written = 0;
};

// A short run of a constant becomes one element. The constant gets room for a load to reach past
// it.
void widen_constant(CopyPlan& plan) {
  constexpr int64_t kMaxElementBytes = 4 * kLaneBytes;
  const int64_t size = plan.element_bytes;
  if (!plan.loops.empty() && plan.loops.back().dst_stride == size &&
      plan.loops.back().table_stride == 0 && plan.loops.back().extent * size <= kMaxElementBytes) {
    plan.element_bytes *= plan.loops.back().extent;
    plan.loops.pop_back();
  }
  plan.fill.resize(plan.element_bytes + kLaneBytes);
  for (size_t i = size; i < plan.fill.size(); ++i) plan.fill[i] = plan.fill[i - size];
}

// Streaming halves the speed of a copy that would have stayed in the cache.
bool outgrows_cache(const Traffic& pass, const Tuning& tuning) {
  return pass.read + pass.written >= tuning.stream_bytes;
}

// Prefetches slow down what the cache holds, but pay before streaming does.
bool strains_cache(const Traffic& pass, const Tuning& tuning) {
  return pass.read + pass.written >= tuning.stream_bytes / 3 * 2;
}

// Sets what is not forced.
void choose_settings(const Traffic& pass, const Tuning& tuning, int64_t boxes, Settings& settings) {
  const auto choose = [](int64_t& setting, int64_t value) {
    setting = setting < 0 ? value : setting;
  };
  const bool streams = settings.stream == 1;
  // While a stage fills scratch memory, only its prefetches keep main memory busy. So a tile that
  // is streamed should be small, as long as it is worth a call for each box.
  constexpr int64_t kRun = 4 * kLineBytes;
  choose(settings.src_run, streams ? std::clamp(tuning.l1_bytes / 256, kLineBytes, kRun) : kRun);
  choose(settings.dst_run, kRun);
  choose(settings.tile,
         std::max(streams ? std::min(tuning.l1_bytes / 8, 48 * kLineBytes) : tuning.l1_bytes / 2,
                  std::min<int64_t>(boxes, 64) * 1024));
  // Reads from main memory gain up to a whole page. Streamed writes need less.
  choose(settings.src_block, (streams ? 64 : 16) * kLineBytes);
  choose(settings.dst_block, (streams ? 8 : 16) * kLineBytes);
  const int64_t ahead = strains_cache(pass, tuning) ? tuning.l1_bytes / 8 : 0;
  choose(settings.src_ahead, ahead);
  choose(settings.dst_ahead, streams ? 0 : ahead);
}

int64_t written_by(std::span<const BoxCopy> boxes) {
  int64_t bytes = 0;
  for (const BoxCopy& box : boxes) bytes += dst_bytes(box.plan);
  return bytes;
}

class Scheduler {
 public:
  Scheduler(const Traffic& pass, const Tuning& tuning, const Settings& forced, Schedule& schedule)
      : pass_(pass), tuning_(tuning), forced_(forced), schedule_(schedule) {
    const bool can_stream = tuning.simd != nullptr && tuning.simd->stream != nullptr;
    streams_ =
        can_stream && (forced.stream >= 0 ? forced.stream == 1 : outgrows_cache(pass, tuning));
    schedule_.tuning = tuning;
    constexpr int64_t kSharesPerTask = 16;
    schedule_.tasks =
        forced.tasks > 0
            ? forced.tasks
            : std::clamp<int64_t>(
                  pass.written / tuning.thread_bytes / tuning.threads / kSharesPerTask, 1, 16);
  }

  bool add(std::span<const BoxCopy> boxes) {
    while (!boxes.empty()) {
      const size_t count = count_in_region(boxes);
      if (!add_region(boxes.first(count))) return false;
      boxes = boxes.subspan(count);
    }
    for (const Stage& stage : schedule_.stages) {
      schedule_.uses_scratch =
          schedule_.uses_scratch || stage.to != kDestination || stage.job.streams;
      schedule_.streams = schedule_.streams || stage.job.streams;
    }
    return true;
  }

 private:
  static size_t count_in_region(std::span<const BoxCopy> boxes) {
    int64_t reach = boxes[0].plan.dst_offset + 1;
    size_t count = 0;
    for (; count < std::min<size_t>(boxes.size(), 2 * kMaxPartsInRegion); ++count) {
      const BoxCopy& box = boxes[count];
      if (box.destination != boxes[0].destination || box.plan.dst_offset >= reach) break;
      reach = std::max(reach, box.plan.dst_offset + dst_span_bytes(box.plan));
    }
    return count;
  }

  // A few bands fit in the L2 cache, and each thread gets many. But a band must be worth its
  // visits.
  bool add_region(std::span<const BoxCopy> boxes) {
    const int64_t bytes = written_by(boxes);
    const int64_t share = pass_.written / (kBlocksEach * tuning_.threads);
    const int64_t wanted =
        pass_.written < 2 * tuning_.thread_bytes ? bytes : std::min(share, tuning_.l2_bytes / 4);
    const int64_t band_bytes = std::max(wanted, (std::ssize(boxes) + 3) * tuning_.l1_bytes / 16);
    const int first = schedule_.parts.size();
    const size_t count = boxes.size();
    std::optional<Gathering> gathering;
    if (forced_.gather >= 0) gathering = static_cast<Gathering>(forced_.gather);
    if (!forced_.kernel.empty()) gathering = Gathering::None;
    while (!boxes.empty()) {
      const Group group = find_group(boxes, streams_, gathering);
      // Small blocks keep a thin box in step with the others.
      const int64_t block_bytes =
          bytes <= band_bytes
              ? band_bytes
              : std::max(written_by(group.boxes) / ceil_div(bytes, band_bytes), kLineBytes);
      if (!add_part(group, group.boxes.size() == count, block_bytes)) return false;
      boxes = boxes.subspan(group.boxes.size());
    }
    schedule_.regions.push_back(
        {first, schedule_.parts.size(), schedule_.bytes, bytes, band_bytes});
    schedule_.bytes += bytes;
    return true;
  }

  bool add_part(const Group& group, bool is_alone, int64_t max_block_bytes) {
    const BoxCopy& box = group.boxes[0];
    const bool gathers = group.gathering != Gathering::None;
    if (const std::optional<int> tiling = gathers ? std::nullopt : tiling_like(box)) {
      schedule_.parts.push_back({group.boxes, *tiling});
      return true;
    }
    // In a short run, most lines are shared with a neighbour.
    const int64_t run = gathers ? run_bytes(group.outer, &Loop::dst_stride, group.pixel_bytes)
                                : dst_run_bytes(box.plan);
    const int64_t least_lines = forced_.stream == 1 ? 1 : is_alone ? 4 : 8;
    schedule_.parts.push_back({group.boxes, schedule_.tilings.size()});
    Settings& settings = schedule_.tilings.emplace_back().settings;
    settings = forced_;
    settings.stream = streams_ && run >= least_lines * kLineBytes ? 1 : 0;
    settings.gather = static_cast<int64_t>(group.gathering);
    settings.tasks = schedule_.tasks;
    choose_settings(pass_, tuning_, std::ssize(group.boxes), settings);
    return cut_into_tiles(group, max_block_bytes, schedule_);
  }

  // A batch has many boxes of a few shapes, one after the other.
  std::optional<int> tiling_like(const BoxCopy& box) const {
    constexpr int kCompared = 4;
    const auto& parts = schedule_.parts;
    for (int i = parts.size() - 1; i >= std::max(parts.size() - kCompared, 0); --i) {
      if (parts[i].boxes.size() == 1 && have_one_shape(parts[i].boxes[0], box))
        return parts[i].tiling;
    }
    return std::nullopt;
  }

  Traffic pass_;
  const Tuning& tuning_;
  const Settings& forced_;
  bool streams_;
  Schedule& schedule_;
};

}  // namespace

bool make_schedule(std::vector<BoxCopy>& boxes, const Tuning& tuning, const Settings& forced,
                   Schedule& schedule) {
  Traffic pass;
  for (BoxCopy& box : boxes) {
    CopyPlan& plan = box.plan;
    if (std::max(src_span_bytes(plan), dst_span_bytes(plan)) > kMaxSpanBytes) return false;
    if (plan.fill.empty()) pass.read += element_count(plan) * plan.element_bytes;
    pass.written += dst_bytes(plan);
    if (std::max(pass.read, pass.written) > kMaxSpanBytes) return false;
  }
  for (BoxCopy& box : boxes) {
    if (!box.plan.fill.empty()) widen_constant(box.plan);
  }
  sort_by_destination(boxes);
  return Scheduler(pass, tuning, forced, schedule).add(boxes);
}

std::vector<std::string> alternatives_to(const Schedule& schedule) {
  if (schedule.parts.empty()) return {};
  const auto uses = [&](std::string_view kernel) {
    return std::ranges::find(schedule.stages, kernel, &Stage::kernel) != schedule.stages.end();
  };
  std::vector<std::string> words;
  if (schedule.parts.size() == 1 && schedule.parts[0].boxes.size() == 1) {
    words = {uses("cpu.transpose") ? "cpu.shuffle" : "cpu.transpose"};
    if (uses("cpu.shuffle")) words.emplace_back("cpu.runs");
  } else {
    words = {schedule.tilings[0].settings.gather == 0 ? "gather=1" : "gather=0", "gather=2"};
  }
  words.insert(words.end(),
               {"src_run=256 dst_run=256 tile=8192", "src_run=512 dst_run=512 tile=49152",
                "src_run=64 dst_run=1024", "src_run=1024 dst_run=128",
                uses("cpu.runs") ? "pack=0" : "pack=1", "src_block=16384 dst_block=4096"});
  // Streaming empties the cache for the next few runs, so it is not tried before the others.
  if (!schedule.streams) words.emplace_back("src_ahead=0 dst_ahead=0");
  words.emplace_back("stream=0 src_ahead=16384 dst_ahead=16384");
  words.emplace_back(schedule.streams ? "stream=0 src_ahead=0 dst_ahead=0"
                                      : "stream=1 src_ahead=8192 dst_ahead=0");
  return words;
}

}  // namespace restride::cpu
