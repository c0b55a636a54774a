#include "backends/reference/reference.hpp"

#include <cstring>

#include "base/numbers.hpp"
#include "plan/index_entries.hpp"

namespace restride::reference {
namespace {

void move_element(const CopyPlan& plan, const std::byte* src, std::byte* dst, int64_t index) {
  if (!plan.conversion) {
    std::memcpy(dst, src, plan.element_bytes);
    return;
  }
  const Conversion& conversion = *plan.conversion;
  float value = load_as_float(conversion.from, src);
  if (!conversion.scale.empty()) {
    index += conversion.first_index;
    value = value * conversion.scale[index] + conversion.bias[index];
  }
  store_float_as(conversion.to, value, dst);
}

void run_loops(const CopyPlan& plan, size_t depth, const std::byte* src, std::byte* dst,
               int64_t index) {
  if (depth == plan.loops.size()) return move_element(plan, src, dst, index);
  const Loop& loop = plan.loops[depth];
  for (int64_t i = 0; i < loop.extent; ++i) {
    run_loops(plan, depth + 1, src + i * loop.src_stride, dst + i * loop.dst_stride,
              index + i * loop.scale_stride);
  }
}

}  // namespace

CopyFunction prepare_copy(const CopyPlan& plan, const Device& /*device*/) {
  return [&plan](const KernelArgs& args) {
    run_loops(plan, 0, args.src.pointer(), args.dst.pointer(), 0);
  };
}

IndexFunction prepare_index(const IndexPlan& plan, const Device& /*device*/) {
  return [&plan](const KernelArgs& args) {
    return rewrite_entries(plan, args.src.pointer(), args.dst.pointer(), 0, plan.entry_count);
  };
}

}  // namespace restride::reference
