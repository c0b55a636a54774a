// A pass with its schedule: what the CPU makes of Device::prepare.
#include <algorithm>

#include "backends/cpu/device.hpp"
#include "backends/cpu/executor.hpp"
#include "backends/reference/reference.hpp"
#include "base/check.hpp"
#include "plan/simplify.hpp"

namespace restride::cpu {
namespace {

std::string counted(int64_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_stage(const Stage& stage) {
  constexpr std::array<std::string_view, kPlaceCount> kPlaces{"source",  "destination", "scale",
                                                              "bias",    "scratch",     "scratch",
                                                              "scratch", "scratch",     "gathered"};
  const bool does_both = stage.job.streams && stage.kernel != "stream";
  return text("\n    {}{} from {} to {}", stage.kernel, does_both ? " and stream" : "",
              kPlaces.at(stage.from), kPlaces.at(stage.to));
}

class ScheduledPass final : public PreparedPass {
 public:
  ScheduledPass() {}  // NOLINT(modernize-use-equals-default): that would zero the schedule.

  // Takes the pass if it has a schedule. The boxes stay where they are.
  bool take(Pass& pass, const Settings& forced) {
    if (!make_schedule(pass.copies, tuning(), forced, schedule_)) return false;
    pass_ = std::move(pass);
    return true;
  }

  void run(const PassArgs& args) const override { run_schedule(schedule_, args); }

  std::string report(std::vector<CopyReport>& copies) const override {
    for (const Schedule::Part& part : schedule_.parts) {
      const Tiling& tiling = schedule_.tilings[part.tiling];
      const Copy& last = schedule_.copies[tiling.first_copy + tiling.copy_count - 1];
      copies.push_back({part.boxes, last.kernel, [&] { return describe(tiling, last, part); }});
    }
    const int64_t threads = schedule_.bytes / schedule_.tuning.thread_bytes;
    if (threads < 2) return "one task, on the calling thread\n";
    return text("{} each for up to {} threads\n", counted(schedule_.tasks, "task"), threads);
  }

  Alternatives alternatives() const override { return alternatives_to(schedule_); }

  int64_t footprint() const override {
    size_t bytes =
        sizeof(*this) +
        schedule_.parts.size() * 2 * (sizeof(Schedule::Part) + sizeof(Schedule::Region)) +
        schedule_.tilings.capacity() * sizeof(Tiling) + schedule_.copies.capacity() * sizeof(Copy) +
        schedule_.stages.capacity() * sizeof(Stage);
    for (const Stage& stage : schedule_.stages) {
      bytes += 2 * sizeof(int64_t) * (stage.job.sources.size() + stage.job.destinations.size());
    }
    return static_cast<int64_t>(bytes) + footprint_of(pass_.copies);
  }

 private:
  std::string describe(const Tiling& tiling, const Copy& last, const Schedule::Part& part) const {
    int64_t tiles = 1;
    for (const Cut& cut : tiling.cuts) tiles *= cut.count;
    std::string extents;
    for (const int64_t extent : tiling.tile)
      extents += text("{}{}", extents.empty() ? "" : " x ", extent);
    if (part.boxes.size() == 1 && !part.boxes[0].plan.conversion) extents += " bytes";
    std::string lines =
        text("\n  kernel {}\n  {} of {} in {}, each through:", last.kernel, counted(tiles, "tile"),
             extents.empty() ? "1" : extents, counted(tiling.block_count, "block"));
    // Of many boxes that are gathered, the largest stands for all.
    const auto bytes = [](const BoxCopy& box) { return dst_bytes(box.plan); };
    const auto largest = std::ranges::max_element(part.boxes, {}, bytes) - part.boxes.begin();
    const Copy& first = schedule_.copies[tiling.first_copy + largest];
    for (const Copy* copy : {&first, &last}) {
      for (int i = copy->routes[0].first; i < copy->routes[0].end; ++i)
        lines += describe_stage(schedule_.stages[i]);
      if (&first == &last) break;
    }
    return lines + text("\n  settings {}\n", to_string(tiling.settings));
  }

  Pass pass_;
  Schedule schedule_;
};

}  // namespace

std::unique_ptr<PreparedPass> prepare_on_cpu(Pass&& pass, std::string_view forced) {
  const Settings settings = parse_settings(forced);
  if (settings.kernel != reference::kKernel.name) {
    auto scheduled = std::make_unique<ScheduledPass>();
    if (scheduled->take(pass, settings)) return scheduled;
    if (!settings.kernel.empty()) return nullptr;
  }
  return reference::prepare(std::move(pass));
}

}  // namespace restride::cpu
