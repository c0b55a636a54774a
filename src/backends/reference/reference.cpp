#include "backends/reference/reference.hpp"

#include <cstring>

#include "plan/index_entries.hpp"

namespace restride::reference {
namespace {

// `at` holds the element's offsets in place of strides.
void move_element(const BoxCopy& box, const PassArgs& args, Loop at) {
  const CopyPlan& plan = box.plan;
  if (box.lookup) {
    const int64_t entry = args.table[plan.table_offset + at.table_stride];
    if (!box.lookup.writes_at(entry)) return;
    at.src_stride += entry * box.lookup.pitch;
  }
  const std::byte* src = args.src_of(box).pointer() + at.src_stride;
  std::byte* dst = args.dst_of(box).pointer() + at.dst_stride;
  if (!plan.conversion) {
    std::memcpy(dst, src, plan.element_bytes);
    return;
  }
  const DType from = plan.conversion->from;
  const DType to = plan.conversion->to;
  const int64_t offset =
      (plan.conversion->first_index + at.scale_stride) * arithmetic_type(from, to).size;
  const auto operand = [&](int which) -> const std::byte* {
    if (box.scaling.formula == Formula::Cast) return nullptr;
    const bool is_indexed = box.scaling.operands[which].is_indexed;
    return args.operand_of(box, which).pointer() + (is_indexed ? offset : 0);
  };
  convert_element(from, to, box.scaling.formula, src, operand(0), operand(1), dst);
}

void run_loops(const BoxCopy& box, const PassArgs& args, size_t depth, const Loop& at) {
  if (depth == box.plan.loops.size()) return move_element(box, args, at);
  const Loop& loop = box.plan.loops[depth];
  for (int64_t i = 0; i < loop.extent; ++i) {
    run_loops(box, args, depth + 1,
              {1, at.src_stride + i * loop.src_stride, at.dst_stride + i * loop.dst_stride,
               at.scale_stride + i * loop.scale_stride, at.table_stride + i * loop.table_stride});
  }
}

class ElementByElement final : public PreparedPass {
 public:
  explicit ElementByElement(Pass pass) : pass_(std::move(pass)) {}

  void run(const PassArgs& args) const override {
    for (const BoxCopy& box : pass_.copies) run_loops(box, args, 0, {});
  }
  std::string report(std::vector<CopyReport>& copies) const override {
    for (const BoxCopy& box : pass_.copies) {
      copies.push_back({{&box, 1}, kKernel.name, [] { return "\n  kernel reference\n"; }});
    }
    return "";
  }
  int64_t footprint() const override { return footprint_of(pass_.copies); }

 private:
  Pass pass_;
};

}  // namespace

std::unique_ptr<PreparedPass> prepare(Pass pass) {
  return std::make_unique<ElementByElement>(std::move(pass));
}

CopyFunction prepare_copy(const CopyPlan& plan, const Device& /*device*/) {
  return prepare_as_pass(plan, host(), kKernel.name);
}

IndexFunction prepare_index(const IndexPlan& plan, const Device& /*device*/) {
  return [&plan](const KernelArgs& args) {
    return rewrite_entries(plan, args.src.pointer(), args.dst.pointer(), 0, plan.entry_count);
  };
}

}  // namespace restride::reference
