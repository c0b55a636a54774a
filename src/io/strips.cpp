#include "io/strips.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/resolved_pass.hpp"

namespace restride::io {
namespace {

// The entries of the table at which a box reads.
struct Entries {
  int64_t count = 0;
  int64_t lowest = INT64_MAX;
  int64_t highest = 0;

  void add(std::span<const Loop> loops, const int64_t* entry) {
    if (!loops.empty()) {
      const int64_t steps = loops[0].table_stride == 0 ? 1 : loops[0].extent;
      for (int64_t i = 0; i < steps; ++i) add(loops.subspan(1), entry + i * loops[0].table_stride);
    } else if (*entry >= 0) {
      *this = {count + 1, std::min(lowest, *entry), std::max(highest, *entry)};
    }
  }
};

class StripCutter {
 public:
  StripCutter(std::span<const int64_t> table, int64_t max_bytes, int64_t max_reach,
              const TakeStrip& take)
      : table_(table), max_bytes_(max_bytes), max_reach_(max_reach), take_(take) {}

  void cut(const BoxCopy& box) const {
    if (operand_bytes(box) > max_bytes_) return halve(box, &Loop::scale_stride);
    box.lookup ? cut_lookup(box) : cut_source(box, 0, 0);
  }

 private:
  // Rows that lie close together are all read, and looked up in memory. Others are read one by one.
  void cut_lookup(const BoxCopy& box) const {
    constexpr int64_t kMaxResolved = 4096;
    Entries entries;
    entries.add(box.plan.loops, &table_[box.plan.table_offset]);
    if (entries.count == 0) return;
    const int64_t pitch = box.lookup.pitch;
    const int64_t reach = (entries.highest - entries.lowest) * std::abs(pitch);
    if (reach <= std::min(max_reach_, entries.count * kPageBytes)) {
      return cut_source(box, (pitch < 0 ? entries.highest : entries.lowest) * pitch, reach);
    }
    if (entries.count > kMaxResolved) return halve(box, &Loop::table_stride);
    std::vector<BoxCopy> copies;
    resolve_lookup(box, table_, copies);
    for (const BoxCopy& copy : copies) cut(with_plan(copy, unfolded(copy.plan)));
  }

  // The table moves each element on by `start` bytes, and by up to `reach` more.
  void cut_source(const BoxCopy& box, int64_t start, int64_t reach) const {
    BoxCopy strip = box;
    CopyPlan& plan = strip.plan;
    plan.src_offset += start;
    plan.element_bytes += reach;
    const Runs source = pack(plan, kSource);
    if (source.bytes() > std::max(max_bytes_ + reach, plan.element_bytes))
      return halve(box, &Loop::src_stride);
    plan.src_offset -= start;
    plan.element_bytes -= reach;
    simplify(plan);
    take_(std::move(strip), source);
  }

  // Halving the loop with the longest stride leaves the runs as long as they can be.
  void halve(const BoxCopy& box, Side stride) const {
    const std::vector<Loop>& loops = box.plan.loops;
    const auto length = [&](const Loop& loop) {
      return loop.extent > 1 ? std::abs(loop.*stride) : 0;
    };
    const auto longest = std::max_element(loops.begin(), loops.end(),
                                          [&](auto& a, auto& b) { return length(a) < length(b); });
    const int64_t extent = longest->extent;
    for (const auto& [first, end] : {std::pair(int64_t{0}, extent / 2), {extent / 2, extent}}) {
      BoxCopy half = box;
      narrow(half.plan, longest - loops.begin(), first, end - first);
      cut(half);
    }
  }

  std::span<const int64_t> table_;
  int64_t max_bytes_;
  int64_t max_reach_;
  const TakeStrip& take_;
};

}  // namespace

void cut_into_strips(const BoxCopy& box, std::span<const int64_t> table, int64_t max_bytes,
                     int64_t max_reach, const TakeStrip& take) {
  StripCutter(table, max_bytes, max_reach, take).cut(box);
}

int64_t operand_bytes(const BoxCopy& box) {
  if (!box.has_tensor_operands()) return 0;
  const auto [begin, end] = scales_used(box.plan);
  return (end - begin) * 2 * (float64.size + float32.size);
}

}  // namespace restride::io
