// The ops that make several views of one tensor.
#include <algorithm>

#include "geometry/shape.hpp"
#include "ops/adapt.hpp"
#include "ops/call.hpp"
#include "plan/passes.hpp"
#include "restride/views.hpp"

namespace restride {
namespace {

void check_result_count(int64_t count) {
  if (count > kMaxInputs) fail("{} results exceed the limit of {}", count, kMaxInputs);
}

Shape equal_sizes(Size size, int64_t parts) {
  if (parts < 1) fail("the number of parts must be 1 or more, not {}", parts);
  check_result_count(parts);
  if (size % parts != 0) fail("the axis of size {} does not divide into {} parts", size, parts);
  Shape sizes(static_cast<int>(parts), size / parts);
  return sizes;
}

Shape resolved_sizes(Size size, Shape sizes) {
  check_result_count(sizes.size());
  Size* inferred = nullptr;
  Size sum = 0;
  for (Size& part : sizes) {
    if (part.is(-1) && inferred == nullptr) {
      inferred = &part;
    } else if (part < 0) {
      fail("a size is {}; only one may be -1, and no other negative", part);
    } else {
      sum = sum + part;
    }
  }
  if (inferred != nullptr ? size < sum : size != sum) {
    fail("the sizes add up to {}, but the axis has size {}", sum, size);
  }
  if (inferred != nullptr) *inferred = size - sum;
  return sizes;
}

std::vector<Value> split_steps(Value x, const std::optional<Shape>& sizes, int64_t axis,
                               std::optional<int64_t> parts) {
  const int along = normalize_axis(axis, x.rank());
  if (sizes.has_value() == parts.has_value()) fail("give either the sizes or the number of parts");
  std::vector<Value> results;
  Size start = 0;
  for (const Size size :
       sizes ? resolved_sizes(x.size(along), *sizes) : equal_sizes(x.size(along), *parts)) {
    results.push_back(x.slice(along, start, start + size));
    start = start + size;
  }
  return results;
}

std::vector<Value> unstack_steps(Value x, int64_t axis) {
  const int along = normalize_axis(axis, x.rank());
  const int64_t count = x.size(along).fixed();
  check_result_count(count);
  Shape shape = x.shape();
  shape.erase(along);
  std::vector<Value> results;
  for (int64_t i = 0; i < count; ++i) results.push_back(x.slice(along, i, i + 1).reshape(shape));
  return results;
}

constexpr Parameter kCutAxis{"axis", Type::Integer, "The axis to cut", "0"};

constexpr Op kSplit{
    .name = "split",
    .summary = "Cut an axis into consecutive parts",
    .slots = {{{.name = "sizes",
                .type = Type::Block,
                .help = "The parts' sizes; one may be -1",
                .default_text = "",
                .if_bare = "{0} could be the size of each part or their number; give a list of "
                           "sizes, or parts={0} for so many equal parts"},
               kCutAxis,
               {"parts", Type::Integer, "In place of sizes: how many equal parts", ""}}},
    .call = " on axis {1}, sizes {0}, parts {2}",
    .promise = Promise::View,
    .list_steps = steps_of<split_steps>};

constexpr Op kUnstack{.name = "unstack",
                      .summary = "Make a tensor of each index of an axis",
                      .slots = {kCutAxis},
                      .call = " on axis {0}",
                      .promise = Promise::View,
                      .list_steps = steps_of<unstack_steps>};

constexpr const Op* kSplittingOps[] = {&kSplit, &kUnstack};

}  // namespace

Ops splitting_ops() { return kSplittingOps; }

std::vector<Tensor> split(const Tensor& x, const std::vector<int64_t>& sizes, int64_t axis) {
  const std::array<Argument, 3> arguments{Shape(sizes), to_argument(axis), {}};
  return call_list_op(kSplit, x, arguments);
}

std::vector<Tensor> split(const Tensor& x, Parts parts, int64_t axis) {
  return call_list_op(kSplit, x, with(std::nullopt, axis, parts.count));
}

std::vector<Tensor> unstack(const Tensor& x, int64_t axis) {
  return call_list_op(kUnstack, x, with(axis));
}

}  // namespace restride
