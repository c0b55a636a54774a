#include "backends/cuda/pass.hpp"

#include <algorithm>
#include <bit>

#include "backends/cuda/box_table.hpp"
#include "backends/cuda/device.hpp"
#include "backends/cuda/kernels.hpp"
#include "backends/cuda/scales.hpp"
#include "base/check.hpp"
#include "base/numbers.hpp"
#include "plan/bundles.hpp"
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
  if (dst_bytes(plan) > kMaxNarrowCount || src_span_bytes(plan) > int64_t{1} << 50) return false;
  if (plan.conversion) return plan.conversion->scale.size() <= BoxTable::kScales;
  return plan.fill.empty() || sizeof(uint64_t) % plan.fill.size() == 0;
}

// A copy or a bundle, as far as it is known before the addresses are.
struct TableCopy {
  CopyPlan plan;
  int source_count = 1;

  explicit TableCopy(CopyPlan whole) : plan(std::move(whole)) {
    for (Loop& loop : plan.loops) {
      if (std::exchange(loop.table_stride, 0) == 0) continue;
      source_count = static_cast<int>(loop.extent);
      loop.src_stride = int64_t{1} << kSourceBits;
    }
    // A dense row of a fill becomes one element, so that a word may span several constants.
    if (plan.fill.empty() || source_count > 1 || plan.loops.empty()) return;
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

// From this size on a box is left to the kernel that suits it best. A launch costs a few
// microseconds, in which a GPU moves some megabytes. So a smaller box gets one of its own only if
// it is among the few that make up the pass.
int64_t own_launch_bytes(const Pass& pass) {
  constexpr int64_t kMiB = 1 << 20;
  constexpr int64_t kFewLaunches = 4;
  int64_t pass_bytes = 0;
  for (const BoxCopy& box : pass.copies) pass_bytes += dst_bytes(box.plan);
  return std::clamp(pass_bytes / (kFewLaunches + 1) + 1, kMiB, 16 * kMiB);
}

class JointLaunches final : public PreparedPass {
 public:
  // Leaves in `rest` the boxes that are to go through the table of kernels.
  JointLaunches(Pass pass, const Device& gpu, Pass& rest)
      : pass_(std::move(pass)), device_(index_of(gpu)) {
    const int64_t large = own_launch_bytes(pass_);
    Room used;
    for (const Bundle& bundle : bundle_boxes(pass_.copies)) {
      CopyPlan plan = for_a_kernel_table(bundle.joined());
      if (!suits_a_table(plan) || (bundle.boxes.size() == 1 && dst_bytes(plan) >= large)) {
        rest.copies.insert(rest.copies.end(), bundle.boxes.begin(), bundle.boxes.end());
        continue;
      }
      TableCopy copy(std::move(plan));
      if (launches_.empty() || !(used + copy.room()).fits_a_table()) {
        launches_.emplace_back();
        used = {};
      }
      used = used + copy.room();
      box_count_ += bundle.boxes.size();
      launches_.back().push_back({std::move(copy), bundle.boxes});
    }
  }

  size_t box_count() const { return box_count_; }

  void run(const PassArgs& args) const override {
    for (const Launch& launch : launches_) {
      TableWriter table;
      for (const TableBundle& bundle : launch) {
        const auto source_at = [&](int i) { return args.src_of(bundle.boxes[i]).pointer(); };
        table.add(bundle.copy, source_at, args.dst_of(bundle.boxes[0]).pointer());
      }
      table.launch({device_, args.stream});
    }
  }

  std::string report(std::vector<CopyReport>& copies) const override {
    for (const Launch& launch : launches_) {
      for (const TableBundle& bundle : launch) {
        copies.push_back({bundle.boxes, "boxes", [] { return "\n  kernel boxes\n"; }});
      }
    }
    return text("{} run together, in {} {}\n", box_count_, launches_.size(),
                launches_.size() == 1 ? "launch" : "launches");
  }

  // A launch holds its boxes once more, and their scales.
  int64_t footprint() const override {
    return 3 * footprint_of(pass_) + std::ssize(launches_) * 8 * BoxTable::kScales;
  }

 private:
  Pass pass_;
  int device_;
  std::vector<Launch> launches_;
  size_t box_count_ = 0;
};

// The boxes that no row of the table is offered. The general kernel runs each.
class AnyBoxes final : public PreparedPass {
 public:
  AnyBoxes(std::span<const BoxCopy> boxes, const Device& gpu) : device_(index_of(gpu)) {
    for (const BoxCopy& box : boxes) {
      check_limits(box);
      if (!box.plan.conversion) {
        pass_.copies.push_back(box);
        continue;
      }
      const int64_t max_scales = box.has_tensor_operands() ? INT32_MAX : kAnyScales;
      for (CopyPlan& part : split_by_scales(box.plan, max_scales)) {
        pass_.copies.push_back(with_plan(box, std::move(part)));
      }
    }
  }

  void run(const PassArgs& args) const override {
    for (const BoxCopy& box : pass_.copies) launch_any_box(box, args, {device_, args.stream});
  }
  std::string report(std::vector<CopyReport>& copies) const override {
    for (const BoxCopy& box : pass_.copies) {
      copies.push_back({{&box, 1}, "general", [] { return "\n  kernel general\n"; }});
    }
    return "";
  }
  int64_t footprint() const override { return footprint_of(pass_); }

 private:
  static void check_limits(const BoxCopy& box) {
    if (!fits_a_launch(box.plan.fill))
      fail("on CUDA, a fill may have up to {} bytes", kMaxConstantBytes);
    int64_t entries = 1;
    for (const Loop& loop : box.plan.loops)
      entries += (loop.extent - 1) * std::abs(loop.table_stride);
    if (entries > INT32_MAX) fail("on CUDA, a take may have up to {} indices", INT32_MAX);
  }

  Pass pass_;
  int device_;
};

std::unique_ptr<PreparedPass> prepare_for_table(Pass pass, const Device& gpu) {
  if (pass.copies.size() > 1) {
    Pass rest;
    auto joint = std::make_unique<JointLaunches>(pass, gpu, rest);
    if (joint->box_count() > 1) {
      return in_turn(std::move(joint), gpu.Device::prepare(std::move(rest), {}));
    }
  }
  return gpu.Device::prepare(std::move(pass), {});
}

}  // namespace

CopyFunction prepare_boxes(const CopyPlan& plan, const Device& gpu) {
  if (!suits_a_table(plan)) return {};
  return [copy = TableCopy(plan), device = index_of(gpu)](const KernelArgs& args) {
    TableWriter table;
    const auto source_at = [&](int /*i*/) { return args.src.pointer(); };
    table.add(copy, source_at, args.dst.pointer());
    table.launch({device, args.stream});
  };
}

std::unique_ptr<PreparedPass> prepare_on_gpu(Pass pass, const Device& gpu,
                                             std::string_view kernel) {
  const auto others =
      std::stable_partition(pass.copies.begin(), pass.copies.end(), suits_a_kernel_table);
  std::unique_ptr<PreparedPass> general;
  if (others != pass.copies.end()) {
    if (!kernel.empty() && kernel != "general") return nullptr;
    general = std::make_unique<AnyBoxes>(std::span(others, pass.copies.end()), gpu);
    pass.copies.erase(others, pass.copies.end());
  }
  auto plain = kernel.empty() ? prepare_for_table(std::move(pass), gpu)
                              : gpu.Device::prepare(std::move(pass), kernel);
  return plain ? in_turn(std::move(plain), std::move(general)) : nullptr;
}

}  // namespace restride::cuda
