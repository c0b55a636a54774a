#include "backends/cuda/pass.hpp"

#include <algorithm>
#include <cstdlib>

#include "backends/cuda/device.hpp"
#include "backends/cuda/kernels.hpp"
#include "base/check.hpp"
#include "plan/bundles.hpp"
#include "plan/loops.hpp"
#include "plan/simplify.hpp"

namespace restride::cuda {
namespace {

constexpr std::string_view kByteMatrix = "byte_matrix";
constexpr std::string_view kTile = "tile";
constexpr std::string_view kGeneral = "general";

static_assert(kMaxBundled * sizeof(int64_t) <= kSmallTileArena);

using Boxes = std::vector<BoxCopy>;

void check_limits(const BoxCopy& box) {
  if (!fits_a_launch(box.plan.fill)) {
    fail("on CUDA, a fill may have up to {} bytes", kMaxConstantBytes);
  }
  int64_t entries = 1;
  for (const Loop& loop : box.plan.loops) {
    entries += (loop.extent - 1) * std::abs(loop.table_stride);
  }
  if (entries > INT32_MAX) fail("on CUDA, a take may have up to {} indices", INT32_MAX);
}

// Leaves the box so many steps of one loop, and returns the rest of it.
BoxCopy cut_off(BoxCopy& box, size_t loop, int64_t kept) {
  BoxCopy rest = box;
  narrow(rest.plan, loop, kept, box.plan.loops[loop].extent - kept);
  narrow(box.plan, loop, 0, kept);
  return rest;
}

// Halves the loop that has the longest of these strides, or else the element.
BoxCopy cut_in_half(BoxCopy& box, Side stride) {
  const std::vector<Loop>& loops = box.plan.loops;
  const auto reach = [&](const Loop& loop) { return loop.extent > 1 ? std::abs(loop.*stride) : 0; };
  const auto longest = std::ranges::max_element(loops, {}, reach);
  if (longest != loops.end() && longest->extent > 1) {
    return cut_off(box, longest - loops.begin(), longest->extent / 2);
  }
  BoxCopy rest = box;
  const int64_t kept = box.plan.element_bytes = round_up(box.plan.element_bytes / 2, kWidestAccess);
  rest.plan.element_bytes -= kept;
  rest.plan.src_offset += kept;
  rest.plan.dst_offset += kept;
  return rest;
}

template <class IsTooLarge>
void cut_to_fit(Boxes& boxes, Side stride, const IsTooLarge& is_too_large) {
  for (size_t i = 0; i < boxes.size(); ++i) {
    while (is_too_large(boxes[i])) boxes.push_back(cut_in_half(boxes[i], stride));
  }
}

// Constants must fit an arena, and the kernels count those in tensors with an int.
bool has_too_many_scales(const BoxCopy& box) {
  if (!box.plan.conversion) return false;
  const auto [begin, end] = scales_used(box.plan);
  return operand_bytes(box) > kMaxOperandBytes || end - begin > INT32_MAX / 2;
}

// Boxes for the general kernel, in as few launches as hold them.
class GeneralLaunches {
 public:
  explicit GeneralLaunches(Boxes boxes = {}) : boxes_(std::move(boxes)) {
    cut_to_fit(boxes_, &Loop::dst_stride,
               [](const BoxCopy& box) { return dst_bytes(box.plan) > kMaxBoxBytes; });
    sort_by_destination(boxes_);
    std::ranges::stable_partition(boxes_, needs_doubles);
    int used = kLargeArena;
    bool in_doubles = false;
    for (const BoxCopy& box : boxes_) {
      const bool clashes = in_doubles && box.plan.conversion && !needs_doubles(box);
      if (clashes || used + arena_bytes(box) > kLargeArena) {
        counts_.push_back(0);
        used = 0;
        in_doubles = needs_doubles(box);
      }
      ++counts_.back();
      used += arena_bytes(box);
    }
  }

  void run(const PassArgs& args, const Queue& queue) const {
    std::span<const BoxCopy> rest = boxes_;
    for (const size_t count : counts_) {
      run_general(rest.first(count), args, queue);
      rest = rest.subspan(count);
    }
  }

  const Boxes& boxes() const { return boxes_; }
  size_t size() const { return counts_.size(); }

 private:
  Boxes boxes_;
  std::vector<size_t> counts_;
};

// Whether the general kernel finds long rows, whose loads lie close together.
bool has_easy_rows(const CopyPlan& plan) {
  constexpr int64_t kLongRow = 32;
  constexpr int64_t kCloseBytes = 8;
  if (plan.element_bytes >= kLongRow || plan.loops.empty()) return true;
  const Loop& row = plan.loops.back();
  return row.dst_stride == dst_element_bytes(plan) && row.extent >= kLongRow &&
         std::abs(row.src_stride) <= kCloseBytes && row.table_stride == 0 &&
         (plan.conversion || plan.element_bytes == alignment_of(plan.element_bytes));
}

// A box or a bundle that goes through shared memory. It is planned for tensors that are aligned,
// and anew for each run that finds them otherwise.
struct TileLaunch {
  Boxes boxes;
  BoxCopy joined;
  LowBits addresses;
  Tiling tiling;
  std::optional<ByteMatrices> matrices = {};

  static std::optional<TileLaunch> of(std::span<const BoxCopy> boxes) {
    BoxCopy joined = Bundle{boxes}.joined();
    if (joined.lookup || !joined.plan.fill.empty() || has_too_many_scales(joined)) return {};
    const auto low = [](int64_t offset) { return static_cast<int>(offset & (kWidestAccess - 1)); };
    LowBits addresses{low(joined.plan.src_offset), low(joined.plan.dst_offset)};
    for (const BoxCopy& box : boxes) addresses.spread |= low(box.plan.src_offset) ^ addresses.src;
    const std::optional<Tiling> tiling = plan_tiling(joined.plan, addresses);
    if (!tiling) return {};
    return TileLaunch{{boxes.begin(), boxes.end()}, std::move(joined), addresses, *tiling};
  }

  std::string_view kernel() const { return matrices ? kByteMatrix : kTile; }

  bool use_byte_matrices() {
    if (boxes.size() == 1) matrices = plan_byte_matrices(joined.plan);
    return matrices.has_value();
  }

  bool moves_words() const {
    return std::min(tiling.load.access_units, tiling.store.access_units) >= 4;
  }

  // The general kernel packs its stores however rows are aligned, which a tile cannot.
  bool is_outdone() const {
    const CopyPlan& plan = joined.plan;
    const bool are_stores_small = dst_element_bytes(plan) < (plan.conversion ? 8 : 4);
    return tiling.store.access_units == 1 && are_stores_small && has_easy_rows(plan);
  }

  void run(const PassArgs& args, const Queue& queue) const {
    const Pointers pointers{args.src_of(joined).pointer(), args.dst_of(joined).pointer()};
    if (matrices) return launch_byte_matrices(pointers, *matrices, queue);
    LowBits actual{low_bits(pointers.src), low_bits(pointers.dst)};
    Arena arena;
    for (const BoxCopy& box : boxes) {
      const std::byte* source = args.src_of(box).pointer();
      arena.add(reinterpret_cast<intptr_t>(source) - reinterpret_cast<intptr_t>(pointers.src));
      actual.spread |= low_bits(source) ^ actual.src;
    }
    std::optional<Converter> converter;
    if (joined.plan.conversion) converter = Converter::of(joined, args, arena);
    const auto run_with = [&](const Tiling& tiles) {
      if (!converter) return launch_tiles(pointers, tiles, arena, queue);
      launch_tiles(pointers, tiles, arena, *converter, needs_doubles(joined), queue);
    };
    if (!converter || converter->has_aligned_operands) {
      if (actual == addresses) return run_with(tiling);
      if (const auto anew = plan_tiling(joined.plan, actual)) return run_with(*anew);
    }
    GeneralLaunches(boxes).run(args, queue);
  }
};

// A launch costs a few microseconds, in which a GPU moves some megabytes. So tiles are for the few
// boxes that make up a pass, and for those that would take the general kernel longer than that.
bool is_worth_tiles(const Bundle& bundle, int64_t pass_bytes) {
  constexpr int64_t kMiB = 1 << 20;
  constexpr int64_t kFewLaunches = 4;
  constexpr int64_t kLineBytes = 128;
  const CopyPlan plan = bundle.joined().plan;
  if (!plan.conversion && plan.element_bytes >= kLineBytes) return false;
  const bool is_hard = !has_easy_rows(plan) && dst_run_bytes(plan) >= kLineBytes;
  const int64_t least =
      is_hard ? kMiB / 2 : std::clamp(pass_bytes / (kFewLaunches + 1) + 1, kMiB, 16 * kMiB);
  return dst_bytes(plan) >= std::min(least, pass_bytes);
}

class GpuPass final : public PreparedPass {
 public:
  explicit GpuPass(const Device& gpu) : device_(index_of(gpu)) {}

  // False if a forced kernel refuses a box.
  bool plan(Boxes boxes, std::string_view forced) {
    std::ranges::for_each(boxes, check_limits);
    cut_to_fit(boxes, &Loop::scale_stride, has_too_many_scales);
    if (forced.empty()) {
      boxes = choose_tiles(boxes);
    } else if (forced != kGeneral) {
      const auto is_taken = [&](const Bundle& bundle) { return force_tiles(bundle.boxes, forced); };
      return std::ranges::all_of(bundle_boxes(boxes), is_taken);
    }
    general_ = GeneralLaunches(std::move(boxes));
    return true;
  }

  void run(const PassArgs& args) const override {
    const Queue queue{device_, args.stream};
    for (const TileLaunch& launch : tiled_) launch.run(args, queue);
    general_.run(args, queue);
  }

  std::string report(std::vector<CopyReport>& copies) const override {
    const auto add = [&](std::span<const BoxCopy> boxes, std::string_view kernel) {
      copies.push_back({boxes, kernel, [kernel] { return text("\n  kernel {}\n", kernel); }});
    };
    for (const TileLaunch& launch : tiled_) add(launch.boxes, launch.kernel());
    for (const BoxCopy& box : general_.boxes()) add({&box, 1}, kGeneral);
    const size_t launches = tiled_.size() + general_.size();
    return text("{} {}\n", launches, launches == 1 ? "launch" : "launches");
  }

  int64_t footprint() const override {
    int64_t bytes = footprint_of(general_.boxes());
    for (const TileLaunch& launch : tiled_) {
      bytes += int64_t{sizeof launch} + 2 * footprint_of(launch.boxes);
    }
    return bytes;
  }

 private:
  // Returns what is left for the general kernel.
  Boxes choose_tiles(Boxes& boxes) {
    int64_t bytes = 0;
    for (const BoxCopy& box : boxes) bytes += dst_bytes(box.plan);
    Boxes rest;
    for (const Bundle& bundle : bundle_boxes(boxes)) {
      if (is_worth_tiles(bundle, bytes) && add_tiles(bundle.boxes, rest)) continue;
      rest.insert(rest.end(), bundle.boxes.begin(), bundle.boxes.end());
    }
    return rest;
  }

  // False if the general kernel is to run them. A ragged end may go to `rest`.
  bool add_tiles(std::span<const BoxCopy> boxes, Boxes& rest) {
    std::optional<TileLaunch> launch = TileLaunch::of(boxes);
    if (!launch) return false;
    if (launch->moves_words() || !launch->use_byte_matrices()) {
      if (const auto body = without_tail(launch->joined.plan, launch->addresses, launch->tiling)) {
        const Boxes& bodies = cut_off_tails(launch->boxes, *body, rest);
        if (!add_tiles(bodies, rest)) rest.insert(rest.end(), bodies.begin(), bodies.end());
        return true;
      }
      if (launch->is_outdone()) return false;
    }
    tiled_.push_back(*std::move(launch));
    return true;
  }

  // As a bundle if the kernel takes that, or else one at a time.
  bool force_tiles(std::span<const BoxCopy> boxes, std::string_view kernel) {
    std::optional<TileLaunch> launch = TileLaunch::of(boxes);
    if (launch && (kernel == kTile || (kernel == kByteMatrix && launch->use_byte_matrices()))) {
      tiled_.push_back(*std::move(launch));
      return true;
    }
    const auto alone = [&](const BoxCopy& box) { return force_tiles({&box, 1}, kernel); };
    return boxes.size() > 1 && std::ranges::all_of(boxes, alone);
  }

  static const Boxes& cut_off_tails(Boxes& boxes, const Loop& body, Boxes& tails) {
    for (BoxCopy& box : boxes) {
      const auto loop = std::ranges::find(box.plan.loops, body.dst_stride, &Loop::dst_stride);
      tails.push_back(cut_off(box, loop - box.plan.loops.begin(), body.extent));
    }
    return boxes;
  }

  int device_;
  std::vector<TileLaunch> tiled_;
  GeneralLaunches general_;
};

template <const std::string_view& kName>
CopyFunction prepare_forced(const CopyPlan& plan, const Device& gpu) {
  return prepare_as_pass(plan, gpu, kName);
}

}  // namespace

// A pass does not go through this table.
std::span<const Kernel> kernel_table() {
  static constexpr Kernel kTable[] = {
      {kByteMatrix, "transposes of bytes, with sides of 64 or more", prepare_forced<kByteMatrix>},
      {kTile, "copies and conversions of aligned elements, but no fill or take",
       prepare_forced<kTile>},
      {kGeneral, "any box", prepare_forced<kGeneral>},
      {"sparse", "any sparse op", nullptr, prepare_sparse},
  };
  return kTable;
}

std::unique_ptr<PreparedPass> prepare_on_gpu(Pass pass, const Device& gpu,
                                             std::string_view kernel) {
  auto prepared = std::make_unique<GpuPass>(gpu);
  if (!prepared->plan(std::move(pass.copies), kernel)) return nullptr;
  return prepared;
}

}  // namespace restride::cuda
