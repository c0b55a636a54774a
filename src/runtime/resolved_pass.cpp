#include "runtime/resolved_pass.hpp"

#include <algorithm>
#include <utility>

#include "plan/simplify.hpp"

namespace restride {
namespace {

// Adds `count` steps of a loop, over which the entries rise evenly. No other loop uses the table.
void add_run(BoxCopy box, size_t loop, int64_t first, int64_t count, int64_t entry, int64_t rise,
             std::vector<BoxCopy>& copies) {
  const int64_t pitch = std::exchange(box.lookup, {}).pitch;
  narrow(box.plan, loop, first, count);
  box.plan.src_offset += entry * pitch;
  box.plan.loops[loop].src_stride += rise * pitch;
  box.plan.loops[loop].table_stride = box.plan.table_offset = 0;
  simplify(box.plan);
  copies.push_back(std::move(box));
}

void add_runs(const BoxCopy& box, size_t loop, std::span<const int64_t> table,
              std::vector<BoxCopy>& copies) {
  const Loop along = box.plan.loops[loop];
  const auto at = [&](int64_t i) { return table[box.plan.table_offset + i * along.table_stride]; };
  const auto is_written = [&](int64_t i) {
    return i < along.extent && box.lookup.writes_at(at(i));
  };
  for (int64_t first = 0, end = 1; first < along.extent; first = end++) {
    if (!is_written(first)) continue;
    const int64_t rise = is_written(end) ? at(end) - at(first) : 0;
    while (is_written(end) && at(end) - at(end - 1) == rise) ++end;
    add_run(box, loop, first, end - first, at(first), rise, copies);
  }
}

class ResolvedAtEachRun final : public PreparedPass {
 public:
  ResolvedAtEachRun(Pass pass, const Device& device, std::string_view kernel)
      : pass_(std::move(pass)), device_(device), kernel_(kernel) {}

  void run(const PassArgs& args) const override {
    const auto download = [&](int source, int64_t offset, std::span<std::byte> bytes) {
      device_.download(moved_on(args.sources[source], offset), bytes.data(), std::ssize(bytes),
                       args.stream);
    };
    Pass resolved;
    for (BoxCopy box : pass_.copies) {
      if (box.has_tensor_operands()) resolve_operands(box, download);
      resolve_lookup(box, args.table, resolved.copies);
    }
    prepare_pass(std::move(resolved), device_, kernel_)->run(args);
  }

  std::string report(std::vector<CopyReport>& copies) const override {
    for (const BoxCopy& box : pass_.copies) {
      copies.push_back({{&box, 1}, "chosen at each run", [] { return "\n"; }});
    }
    return "each run makes ordinary copies from its indices and scales\n";
  }

  int64_t footprint() const override { return footprint_of(pass_.copies); }

 private:
  Pass pass_;
  const Device& device_;
  std::string kernel_;
};

}  // namespace

bool needs_resolving(const Pass& pass) {
  return std::any_of(pass.copies.begin(), pass.copies.end(),
                     [](const BoxCopy& box) { return box.lookup || box.has_tensor_operands(); });
}

void resolve_lookup(const BoxCopy& box, std::span<const int64_t> table,
                    std::vector<BoxCopy>& copies) {
  if (!box.lookup) return copies.push_back(box);
  BoxCopy part = box;
  std::vector<Loop>& loops = part.plan.loops;
  const auto uses_table = [](const Loop& loop) { return loop.table_stride != 0; };
  const auto outer = std::find_if(loops.begin(), loops.end(), uses_table) - loops.begin();
  if (outer == std::ssize(loops)) loops.emplace_back();
  if (std::none_of(loops.begin() + outer + 1, loops.end(), uses_table)) {
    return add_runs(part, outer, table, copies);
  }
  for (int64_t i = 0; i < box.plan.loops[outer].extent; ++i) {
    part = box;
    narrow(part.plan, outer, i, 1);
    loops[outer].table_stride = 0;
    resolve_lookup(part, table, copies);
  }
}

void resolve_operands(BoxCopy& box, const ReadSource& read) {
  Conversion& conversion = box.plan.conversion.value();
  const DType type = arithmetic_type(conversion.from, conversion.to);
  const auto [begin, end] = scales_used(box.plan);
  std::array<std::vector<std::byte>, 2> numbers;
  for (const int which : {0, 1}) {
    const Operand& operand = box.scaling.operands[which];
    numbers[which].resize((operand.is_indexed ? end - begin : 1) * type.size);
    const int64_t first = operand.first + (operand.is_indexed ? begin : 0);
    if (operand.source >= 0) {
      read(operand.source, first * type.size, numbers[which]);
    } else {
      store_number(type, box.scaling.constants->doubles[which][first], numbers[which].data());
    }
  }
  const auto at = [&](int which, int64_t i) {
    return load_number(type, &numbers[which][i * type.size % std::ssize(numbers[which])]);
  };
  const auto constants = std::make_shared<Constants>();
  for (int64_t i = 0; i < end - begin; ++i) constants->add(at(0, i), at(1, i));
  box.scaling = {.formula = box.scaling.formula, .constants = constants};
  conversion.first_index -= begin;
}

std::unique_ptr<PreparedPass> resolved_at_each_run(Pass pass, const Device& device,
                                                   std::string_view kernel) {
  return std::make_unique<ResolvedAtEachRun>(std::move(pass), device, kernel);
}

}  // namespace restride
