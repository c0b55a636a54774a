// Plans as text for people.
#include "base/check.hpp"
#include "restride/copy_plan.hpp"
#include "restride/index_plan.hpp"

namespace restride {
namespace {

std::string describe_element(const CopyPlan& plan) {
  if (!plan.fill.empty()) return text("fill with a {}-byte constant", plan.element_bytes);
  if (!plan.conversion) return text("copy {}-byte elements", plan.element_bytes);
  return text("convert {} to {}{}", plan.conversion->from, plan.conversion->to,
              plan.conversion->scale.empty() ? "" : " with scale and bias");
}

std::string describe_group(const IndexGroup& group) {
  Dims extents;
  Dims new_axes;
  for (const IndexDigit& digit : group.digits) {
    extents.push_back(digit.extent);
    new_axes.push_back(digit.axis);
  }
  return text("axes {} go to axes {} as sizes {}, in {}-bit arithmetic", group.axes, new_axes,
              extents, group.bits);
}

}  // namespace

std::string to_string(const CopyPlan& plan) {
  std::string lines = describe_element(plan);
  if (plan.src_offset != 0 || plan.dst_offset != 0) {
    lines += text(", from byte {} to byte {}", plan.src_offset, plan.dst_offset);
  }
  for (const Loop& loop : plan.loops) {
    lines += text("\n  loop {:>8}   source {:>+11}   destination {:>+11}", loop.extent,
                  loop.src_stride, loop.dst_stride);
    if (loop.scale_stride != 0) lines += text("   scale {:+}", loop.scale_stride);
  }
  return lines;
}

std::string to_string(const IndexPlan& plan) {
  std::string lines = text("rewrite {} entries, checked against {}", plan.entry_count, plan.shape);
  for (const IndexGroup& group : plan.groups) lines += "\n  " + describe_group(group);
  return lines;
}

}  // namespace restride
