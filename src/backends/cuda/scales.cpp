#include "backends/cuda/scales.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "plan/pass.hpp"
#include "plan/simplify.hpp"

namespace restride::cuda {

// Each round halves the loop that has the longest stride through the scales.
std::vector<CopyPlan> split_by_scales(const CopyPlan& plan, int64_t most) {
  const auto stride = [](const Loop& loop) {
    return loop.extent > 1 ? std::abs(loop.scale_stride) : 0;
  };
  std::vector<CopyPlan> parts{plan};
  for (size_t i = 0; i < parts.size();) {
    if (const auto [begin, end] = scales_used(parts[i]); end - begin <= most) {
      ++i;
      continue;
    }
    CopyPlan second = parts[i];
    const auto loop =
        std::max_element(second.loops.begin(), second.loops.end(),
                         [&](const Loop& a, const Loop& b) { return stride(a) < stride(b); });
    const size_t which = loop - second.loops.begin();
    narrow(parts[i], which, 0, loop->extent / 2);
    narrow(second, which, loop->extent / 2, loop->extent - loop->extent / 2);
    parts.push_back(std::move(second));
  }
  return parts;
}

bool has_too_many_scales(const CopyPlan& plan) {
  return plan.conversion && std::ssize(plan.conversion->scale) > kMaxScales;
}

CopyFunction prepare_in_parts(const CopyPlan& plan, const Device& gpu,
                              CopyFunction (*prepare)(const CopyPlan&, const Device&)) {
  BoxCopy box = from_a_kernel_table(plan);
  box.plan.src_offset = box.plan.dst_offset = 0;
  std::vector<CopyPlan> parts = split_by_scales(box.plan, kMaxScales);
  for (CopyPlan& part : parts) part = for_a_kernel_table(with_plan(box, part));
  return prepare_each(std::move(parts), gpu, prepare);
}

CopyFunction prepare_each(std::vector<CopyPlan> parts, const Device& gpu,
                          CopyFunction (*prepare)(const CopyPlan&, const Device&)) {
  const auto plans = std::make_shared<const std::vector<CopyPlan>>(std::move(parts));
  std::vector<CopyFunction> functions;
  for (const CopyPlan& one : *plans) {
    functions.push_back(prepare(one, gpu));
    if (!functions.back()) return {};
  }
  return [plans, functions = std::move(functions)](const KernelArgs& whole) {
    for (size_t i = 0; i < functions.size(); ++i) {
      KernelArgs args = whole;
      args.src.offset += (*plans)[i].src_offset;
      args.dst.offset += (*plans)[i].dst_offset;
      functions[i](args);
    }
  };
}

}  // namespace restride::cuda
