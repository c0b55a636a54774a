#include "io/destinations.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "plan/simplify.hpp"

namespace restride::io {
namespace {

// The step from one box to another that differs only in where it starts.
std::optional<Loop> step_between(const BoxCopy& from, const BoxCopy& to) {
  const CopyPlan& a = from.plan;
  const CopyPlan& b = to.plan;
  const auto is_same = [](const Loop& x, const Loop& y) {
    return x.extent == y.extent && x.src_stride == y.src_stride && x.dst_stride == y.dst_stride &&
           x.scale_stride == y.scale_stride;
  };
  const auto result_of = [](const CopyPlan& plan) {
    return plan.conversion ? std::optional(plan.conversion->to) : std::nullopt;
  };
  if (from.source < 0 || from.source != to.source || from.lookup || to.lookup ||
      from.scaling != to.scaling || a.element_bytes != b.element_bytes ||
      result_of(a) != result_of(b) ||
      !std::equal(a.loops.begin(), a.loops.end(), b.loops.begin(), b.loops.end(), is_same)) {
    return std::nullopt;
  }
  return Loop{1, b.src_offset - a.src_offset, dst_bytes(a),
              a.conversion ? b.conversion.value().first_index - a.conversion->first_index : 0};
}

}  // namespace

std::vector<PassOfSome> split_by_destination(Pass pass) {
  std::vector<PassOfSome> each;
  for (BoxCopy& box : pass.copies) {
    const int destination = std::exchange(box.destination, 0);
    if (each.empty() || each.back().first != destination) each.push_back({{}, destination, 1});
    each.back().pass.copies.push_back(std::move(box));
  }
  const auto step_to = [&](size_t i) -> std::optional<Loop> {
    if (i == each.size() || each[i].first != each[i - 1].first + 1) return std::nullopt;
    const std::vector<BoxCopy>& from = each[i - 1].pass.copies;
    const std::vector<BoxCopy>& to = each[i].pass.copies;
    return from.size() == 1 && to.size() == 1 ? step_between(from[0], to[0]) : std::nullopt;
  };
  std::vector<PassOfSome> joined;
  for (size_t first = 0; first < each.size(); first += joined.back().count) {
    std::optional<Loop> loop = step_to(first + 1);
    const auto goes_on = [&](const std::optional<Loop>& step) {
      return step && step->src_stride == loop->src_stride &&
             step->scale_stride == loop->scale_stride;
    };
    while (loop && goes_on(step_to(first + loop->extent))) ++loop->extent;
    PassOfSome& some = joined.emplace_back(std::move(each[first]));
    if (!loop) continue;
    some.count = static_cast<int>(loop->extent);
    some.pass.copies[0].plan.loops.push_back(*loop);
    simplify(some.pass.copies[0].plan);
  }
  return joined;
}

}  // namespace restride::io
