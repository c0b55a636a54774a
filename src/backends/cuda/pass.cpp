#include "backends/cuda/pass.hpp"

#include <algorithm>
#include <bit>

#include "backends/cuda/box_table.hpp"
#include "backends/cuda/device.hpp"
#include "backends/cuda/kernels.hpp"
#include "base/numbers.hpp"
#include "plan/simplify.hpp"

namespace restride::cuda {
namespace {

static_assert(kMaxBundled <= BoxTable::kSources);

// How much of each of a table's lists is taken.
struct Room {
  int entries = 0;
  int loops = 0;
  int sources = 0;
  int scales = 0;

  Room operator+(const Room& other) const {
    return {entries + other.entries, loops + other.loops, sources + other.sources,
            scales + other.scales};
  }
  bool fits_a_table() const {
    return entries <= BoxTable::kEntries && loops <= BoxTable::kLoops &&
           sources <= BoxTable::kSources && scales <= BoxTable::kScales;
  }
};

bool suits_a_table(const CopyPlan& plan) {
  if (dst_bytes(plan) > kMaxNarrowCount || src_span_bytes(plan) >= int64_t{1} << 60) return false;
  if (plan.conversion) return plan.conversion->scale.size() <= BoxTable::kScales;
  return plan.fill.empty() || sizeof(uint64_t) % plan.fill.size() == 0;
}

// A copy or a bundle, as far as it is known before the addresses are.
struct TableCopy {
  CopyPlan plan;
  SourceSpace space;
  int source_count;

  TableCopy(CopyPlan whole, SourceSpace sources, size_t count)
      : plan(std::move(whole)), space(sources), source_count(static_cast<int>(count)) {
    // A dense row of a fill becomes one element, so that a word may span several constants.
    if (plan.fill.empty() || space.has_several() || plan.loops.empty()) return;
    if (plan.loops.back().dst_stride != plan.element_bytes) return;
    plan.element_bytes *= plan.loops.back().extent;
    plan.loops.pop_back();
  }

  // At most: an element may turn out to be a single word, and then needs no loop.
  Room room() const {
    const auto loops = static_cast<int>(plan.loops.size());
    if (!plan.conversion) return {1, loops + 1, source_count, 0};
    return {1, loops, source_count, std::max(static_cast<int>(plan.conversion->scale.size()), 1)};
  }
};

uint64_t repeated_constant(const std::byte* constant, size_t size) {
  std::byte bytes[sizeof(uint64_t)];
  for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = constant[i % size];
  return std::bit_cast<uint64_t>(bytes);
}

// Fills a table for one run, without allocating.
class TableWriter {
 public:
  // `source_at(i)` is the address of the copy's i-th source.
  template <class SourceAt>
  void add(const TableCopy& copy, const SourceAt& source_at, std::byte* dst) {
    const CopyPlan& plan = copy.plan;
    BoxEntry& entry = table_.entries[table_.count++];
    entry.dst = dst;
    entry.first_source = static_cast<uint16_t>(used_.sources);
    entry.source_bits = static_cast<uint8_t>(copy.space.has_several() ? copy.space.bits : 62);
    int src_alignment = kWidestAccess;
    for (int i = 0; i < copy.source_count; ++i) {
      const std::byte* source = source_at(i);
      if (plan.fill.empty()) src_alignment = std::min(src_alignment, alignment_of(source));
      table_.sources[used_.sources++] = plan.fill.empty()
                                            ? reinterpret_cast<uintptr_t>(source)
                                            : repeated_constant(source, plan.fill.size());
    }
    if (plan.conversion) return add_conversion(plan, *plan.conversion, src_alignment, entry);
    entry.kind = plan.fill.empty() ? BoxKind::Copy : BoxKind::Fill;
    entry.word_bytes =
        static_cast<uint8_t>(std::min({widest_word(plan), src_alignment, alignment_of(dst)}));
    add_loops(Nest::of_words(plan, entry.word_bytes), entry);
  }

  void launch(const Queue& queue) const { launch_boxes(table_, blocks_, queue); }

 private:
  void add_conversion(const CopyPlan& plan, const Conversion& conversion, int src_alignment,
                      BoxEntry& entry) {
    const Nest nest(plan);
    entry.kind = BoxKind::Convert;
    entry.from = static_cast<uint8_t>(SourceTypes::index_of(conversion.from));
    entry.to = static_cast<uint8_t>(ResultTypes::index_of(conversion.to));
    entry.aligned = has_aligned_elements(nest, conversion, src_alignment, alignment_of(entry.dst));
    entry.first_scale = static_cast<uint16_t>(used_.scales + conversion.first_index);
    // A scale of 1 and a bias of -0 change no value.
    if (conversion.scale.empty()) add_scale(1.0F, -0.0F);
    for (size_t i = 0; i < conversion.scale.size(); ++i) {
      add_scale(conversion.scale[i], conversion.bias[i]);
    }
    add_loops(nest, entry);
  }

  void add_scale(float scale, float bias) {
    table_.scales[used_.scales] = scale;
    table_.biases[used_.scales++] = bias;
  }

  void add_loops(const Nest& nest, BoxEntry& entry) {
    entry.first_loop = static_cast<uint16_t>(used_.loops);
    entry.depth = static_cast<uint8_t>(nest.size());
    for (const Loop& loop : nest) table_.loops[used_.loops++] = WalkLoop<uint32_t>::of(loop);
    entry.first_block = static_cast<uint32_t>(blocks_);
    blocks_ += batch_blocks(nest);
  }

  BoxTable table_ = {};
  Room used_;
  int64_t blocks_ = 0;
};

struct TableBundle {
  TableCopy copy;
  std::span<const BoxCopy> boxes;
};

using Launch = std::vector<TableBundle>;

void run_launches(const std::vector<Launch>& launches, const PassArgs& args, int device) {
  for (const Launch& launch : launches) {
    TableWriter table;
    for (const TableBundle& bundle : launch) {
      const auto source_at = [&](int i) { return args.src_of(bundle.boxes[i]).pointer(); };
      table.add(bundle.copy, source_at, args.dst_of(bundle.boxes[0]).pointer());
    }
    table.launch({device, args.options.stream});
  }
}

// From this size on a box is left to the kernel that suits it best. A launch costs a few
// microseconds, in which a GPU moves some megabytes. So a smaller box gets one of its own only if
// it is among the few that make up the pass.
int64_t own_launch_bytes(std::span<const Bundle> bundles) {
  constexpr int64_t kMiB = 1 << 20;
  constexpr int64_t kFewLaunches = 4;
  int64_t pass_bytes = 0;
  for (const Bundle& bundle : bundles) pass_bytes += dst_bytes(bundle.plan());
  return std::clamp(pass_bytes / (kFewLaunches + 1) + 1, kMiB, 16 * kMiB);
}

JointRun prepare_pass(std::span<const Bundle> bundles, const Device& gpu) {
  const int64_t large = own_launch_bytes(bundles);
  JointRun joint{.function = {}, .kernels = std::vector<const Kernel*>(bundles.size())};
  const std::span<const Kernel> table = kernel_table();
  const Kernel& kernel = *std::find_if(
      table.begin(), table.end(), [](const Kernel& k) { return k.prepare_copy == prepare_boxes; });
  std::vector<Launch> launches;
  Room used;
  size_t box_count = 0;
  for (size_t i = 0; i < bundles.size(); ++i) {
    const auto& [boxes, space, joined] = bundles[i];
    const CopyPlan& plan = bundles[i].plan();
    if (!suits_a_table(plan) || (boxes.size() == 1 && dst_bytes(plan) >= large)) continue;
    TableCopy copy(plan, space, boxes.size());
    if (launches.empty() || !(used + copy.room()).fits_a_table()) {
      launches.emplace_back();
      used = {};
    }
    used = used + copy.room();
    box_count += boxes.size();
    launches.back().push_back({std::move(copy), boxes});
    joint.kernels[i] = &kernel;
    joint.footprint +=
        2 * int64_t{sizeof(TableBundle)} + int64_t{sizeof(Loop)} * std::ssize(plan.loops);
  }
  if (box_count < 2) return {};
  joint.describe = [count = launches.size()] {
    return text("in {} {}", count, count == 1 ? "launch" : "launches");
  };
  joint.function = [all = std::move(launches), device = index_of(gpu)](const PassArgs& args) {
    run_launches(all, args, device);
  };
  return joint;
}

}  // namespace

CopyFunction prepare_boxes(const CopyPlan& plan, const Device& gpu) {
  if (!suits_a_table(plan)) return {};
  return [copy = TableCopy(plan, {}, 1), device = index_of(gpu)](const KernelArgs& args) {
    TableWriter table;
    const auto source_at = [&](int /*i*/) { return args.src.pointer(); };
    table.add(copy, source_at, args.dst.pointer());
    table.launch({device, args.stream});
  };
}

PassEntry pass_entry(const Device& device) {
  return device.kernels().data() == kernel_table().data() ? prepare_pass : nullptr;
}

}  // namespace restride::cuda
