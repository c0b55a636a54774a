#include "backends/cuda/general.hpp"

#include <algorithm>

#include "backends/cuda/converter.hpp"
#include "backends/cuda/kernels.hpp"
#include "plan/simplify.hpp"

namespace restride::cuda {
namespace {

constexpr int kWidestUnit = kWidestAccess / kItemUnits;
constexpr int64_t kShortestShiftedRun = 64;

bool repeats_every(const std::vector<std::byte>& bytes, int64_t period) {
  return std::equal(bytes.begin() + period, bytes.end(), bytes.begin());
}

size_t constant_bytes(const CopyPlan& plan) {
  return std::clamp<size_t>(plan.fill.size(), kWidestAccess, kMaxConstantBytes);
}

// A box as loops over units.
struct Units {
  Nest nest;
  int src_bytes = 1;
  int dst_bytes = 1;
};

// If all the words of the constant are equal, a word may span several elements of a dense row.
Units units_of_fill(const CopyPlan& plan, int alignment) {
  const Nest elements(plan);
  const bool is_dense = elements.size() > 0 && elements[0].dst_stride == plan.element_bytes &&
                        elements[0].table_stride == 0;
  const int64_t row_bytes = plan.element_bytes * (is_dense ? elements[0].extent : 1);
  const Nest rows = elements.from(is_dense ? 1 : 0);
  const int wide =
      std::min({alignment, alignment_of(row_bytes), rows.alignment(&Loop::dst_stride)});
  const int narrow = std::min(wide, alignment_of(plan.element_bytes));
  if (!repeats_every(plan.fill, narrow)) return {Nest::of_words(plan, narrow), narrow, narrow};
  Units units{{}, wide, wide};
  units.nest.add({row_bytes / wide, 0, wide});
  for (const Loop& loop : rows) units.nest.add(loop);
  return units;
}

// `alignment` is that of both addresses, and of a take's pitch.
Units units_of(const CopyPlan& plan, int alignment) {
  if (plan.conversion) {
    return {Nest(plan), static_cast<int>(plan.conversion->from.size),
            static_cast<int>(plan.conversion->to.size)};
  }
  if (!plan.fill.empty()) return units_of_fill(plan, std::min(alignment, kWidestUnit));
  const int word = std::min({widest_word(plan), alignment, kWidestUnit});
  return {Nest::of_words(plan, word), word, word};
}

bool is_shifted_run(const CopyPlan& plan, const Loop& inner, int unit) {
  if (plan.conversion || unit == kWidestUnit || inner.extent * unit < kShortestShiftedRun) {
    return false;
  }
  return inner.dst_stride == unit && inner.src_stride == (plan.fill.empty() ? unit : 0) &&
         inner.table_stride == 0;
}

// Cuts the innermost loop into items, and those into rows. It starts at multiples of `alignment`.
void set_inner(Loop inner, int alignment, Box& box) {
  constexpr int64_t kMostColumns = 64;
  constexpr int64_t kSectorItems = 8;
  if (box.has_shifted_runs) {
    inner = {inner.extent * box.dst_unit, inner.src_stride / box.dst_unit, 1};
    box.src_unit = box.dst_unit = 1;
  }
  const int item_units = box.has_shifted_runs ? kWidestAccess : kItemUnits;
  const int access = std::min(item_units * box.dst_unit, kWidestAccess);
  const bool is_skewed = box.is_aligned && inner.dst_stride == box.dst_unit &&
                         inner.extent >= 2 * item_units && alignment < access;
  box.skew_mask = static_cast<uint8_t>(is_skewed ? access - 1 : 0);
  box.length = static_cast<int>(inner.extent);
  const int most_skew = is_skewed ? (access - alignment) / box.dst_unit : 0;
  const int64_t items = divide_up(inner.extent + most_skew, item_units);
  inner.extent = divide_up(items, kMostColumns);
  const int64_t columns = std::min(items, round_up(divide_up(items, inner.extent), kSectorItems));
  box.inner = WalkLoop::of(inner);
  box.columns = Divider<uint32_t>::by(columns);
  box.rows_at_once = static_cast<uint16_t>(kGeneralThreads / columns);
}

void set_loops(const BoxCopy& copy, Box& box, Arena& arena) {
  const int src_alignment = std::min(alignment_of(box.src), alignment_of(copy.lookup.pitch));
  const int dst_alignment = alignment_of(box.dst);
  const auto [nest, src_unit, dst_unit] =
      units_of(copy.plan, std::min(src_alignment, dst_alignment));
  box.src_unit = static_cast<uint8_t>(src_unit);
  box.dst_unit = static_cast<uint8_t>(dst_unit);
  box.is_aligned = std::min(nest.alignment(&Loop::src_stride), src_alignment) >= src_unit &&
                   std::min(nest.alignment(&Loop::dst_stride), dst_alignment) >= dst_unit;
  const Loop inner = nest.size() > 0 ? nest[0] : Loop{};
  const Nest outer = nest.from(1);
  box.has_shifted_runs = is_shifted_run(copy.plan, inner, dst_unit);
  set_inner(inner, std::min(outer.alignment(&Loop::dst_stride), dst_alignment), box);
  box.rows = static_cast<uint32_t>(box.inner.extent.value * outer.count());
  box.depth = static_cast<uint8_t>(outer.size());
  box.loops = static_cast<uint16_t>(arena.size());
  for (const Loop& loop : outer) arena.add(WalkLoop::of(loop));
}

int add_constant(const CopyPlan& plan, Arena& arena) {
  std::byte bytes[kMaxConstantBytes];
  const size_t count = constant_bytes(plan);
  for (size_t i = 0; i < count; ++i) bytes[i] = plan.fill[i % plan.fill.size()];
  return arena.add(bytes, count);
}

// Adds its other parts to the arena.
Box box_of(const BoxCopy& copy, const PassArgs& args, Arena& arena) {
  const CopyPlan& plan = copy.plan;
  Box box;
  box.dst = args.dst_of(copy).pointer();
  if (plan.fill.empty()) {
    box.src = args.src_of(copy).pointer();
  } else {
    box.constant = static_cast<uint16_t>(add_constant(plan, arena));
  }
  if (plan.conversion) {
    box.converter = static_cast<uint16_t>(arena.add(Converter::of(copy, args, arena)));
  }
  if (copy.lookup) {
    const IndexTable table{args.device_table.pointer() + plan.table_offset * 8, copy.lookup};
    box.table = static_cast<uint16_t>(arena.add(table));
  }
  set_loops(copy, box, arena);
  return box;
}

int64_t count_rounds(std::span<const BoxCopy> boxes) {
  constexpr int64_t kRoundBytes = 1 << 20;
  int64_t span = 1;
  for (const BoxCopy& box : boxes) {
    const bool has_gaps = dst_span_bytes(box.plan) > dst_bytes(box.plan);
    if (has_gaps) span = std::max(span, dst_span_bytes(box.plan));
  }
  return boxes.size() == 1 ? 1 : divide_up(std::min(span, kMaxBoxBytes), kRoundBytes);
}

int count_thread_items(const BoxCopy& copy, const Box& box, int64_t round_count) {
  if (copy.lookup.entries == Lookup::Entries::Missing) return 64;  // It leaves out most rows.
  if (copy.plan.conversion) return 8;                              // It takes longer to set up.
  // Short rows share many sectors with their margins. Small blocks bring the two writes together.
  return round_count > 1 && box.columns.value < kWarpThreads ? 2 : 4;
}

}  // namespace

bool fits_a_launch(const std::vector<std::byte>& constant) {
  return constant.size() <= kMaxConstantBytes || repeats_every(constant, 1);
}

// The first of the loops over units is part of the Box.
int arena_bytes(const BoxCopy& box) {
  const CopyPlan& plan = box.plan;
  size_t bytes = sizeof(uint64_t) + sizeof(Box) + plan.loops.size() * sizeof(WalkLoop);
  if (!plan.fill.empty()) bytes += Arena::room_for(constant_bytes(plan));
  if (plan.conversion) bytes += sizeof(Converter) + operand_bytes(box);
  if (box.lookup) bytes += sizeof(IndexTable);
  return static_cast<int>(bytes);
}

void run_general(std::span<const BoxCopy> boxes, const PassArgs& args, const Queue& queue) {
  const int64_t round_count = count_rounds(boxes);
  Arena arena;
  arena.reserve(boxes.size() * sizeof(uint32_t));
  Rounds rounds{.box_count = static_cast<int>(boxes.size()),
                .boxes = arena.reserve(boxes.size() * sizeof(Box))};
  uint32_t blocks = 0;
  for (int i = 0; i < rounds.box_count; ++i) {
    Box box = box_of(boxes[i], args, arena);
    box.round_rows = static_cast<uint32_t>(divide_up(box.rows, round_count));
    box.block_rows = static_cast<uint16_t>(std::min(
        box.rows_at_once * count_thread_items(boxes[i], box, round_count), kGeneralThreads));
    arena.set(i * int{sizeof(uint32_t)}, blocks);
    arena.set(rounds.boxes + i * int{sizeof(Box)}, box);
    blocks += static_cast<uint32_t>(divide_up(box.round_rows, box.block_rows));
  }
  rounds.blocks = Divider<uint32_t>::by(blocks);
  launch_general(rounds, arena, std::ranges::any_of(boxes, needs_doubles), round_count * blocks,
                 queue);
}

}  // namespace restride::cuda
