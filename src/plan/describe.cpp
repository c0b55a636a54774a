// Plans as text for people.
#include "base/check.hpp"
#include "plan/pass.hpp"
#include "restride/index_plan.hpp"

namespace restride {
namespace {

std::string describe_element(const CopyPlan& plan, Formula formula) {
  constexpr std::array kWords{"", " with scale and bias", " with divisor and bias", ", quantizing",
                              ", dequantizing"};
  if (!plan.fill.empty()) return text("fill with a {}-byte constant", plan.element_bytes);
  if (!plan.conversion) return text("copy {}-byte elements", plan.element_bytes);
  return text("convert {} to {}{}", plan.conversion->from, plan.conversion->to,
              kWords.at(static_cast<size_t>(formula)));
}

std::string describe_loops(const CopyPlan& plan) {
  std::string lines;
  if (plan.src_offset != 0 || plan.dst_offset != 0) {
    lines = text(", from byte {} to byte {}", plan.src_offset, plan.dst_offset);
  }
  for (const Loop& loop : plan.loops) {
    lines += text("\n  loop {:>8}   source {:>+11}   destination {:>+11}", loop.extent,
                  loop.src_stride, loop.dst_stride);
    if (loop.scale_stride != 0) lines += text("   scale {:+}", loop.scale_stride);
    if (loop.table_stride != 0) lines += text("   table {:+}", loop.table_stride);
  }
  return lines;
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
  const bool is_scaled = plan.conversion && !plan.conversion->scale.empty();
  return describe_element(plan, is_scaled ? Formula::Multiply : Formula::Cast) +
         describe_loops(plan);
}

std::string to_string(const BoxCopy& box) {
  std::string lines = describe_element(box.plan, box.scaling.formula);
  if (box.lookup.entries == Lookup::Entries::Missing) {
    lines += " where an index is missing";
  } else if (box.lookup) {
    lines += text(", {:+} bytes on for each index", box.lookup.pitch);
  }
  if (box.destination > 0) lines += text(" into output {}", box.destination);
  return lines + describe_loops(box.plan);
}

std::string to_string(const IndexPlan& plan) {
  std::string lines = text("rewrite {} entries, checked against {}", plan.entry_count, plan.shape);
  for (const IndexGroup& group : plan.groups) lines += "\n  " + describe_group(group);
  return lines;
}

}  // namespace restride
