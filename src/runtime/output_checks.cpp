#include "runtime/output_checks.hpp"

#include "base/check.hpp"
#include "geometry/overlap.hpp"
#include "restride/device.hpp"

namespace restride {
namespace {

void check_same_elements(const TensorSpec& given, const TensorSpec& expected,
                         std::string_view role) {
  if (given.shape() != expected.shape()) {
    fail("{} has shape {}, not {}", role, given.shape(), expected.shape());
  }
  if (given.dtype() != expected.dtype()) {
    fail("{} has dtype {}, not {}", role, given.dtype(), expected.dtype());
  }
  if (&given.device() != &expected.device()) {
    fail("{} is on {}, not on {}", role, given.device().name(), expected.device().name());
  }
}

void refuse_overlap(Overlap overlap, std::string_view other) {
  if (overlap == Overlap::Yes) fail("out overlaps {}", other);
  if (overlap == Overlap::Undecided) fail("out may overlap {}: it is too hard to decide", other);
}

void check_matches_plan(const TensorSpec& given, const TensorSpec& planned, std::string_view role) {
  check_same_elements(given, planned, role);
  for (int axis = 0; axis < given.rank(); ++axis) {
    if (given.byte_strides()[axis] == planned.byte_strides()[axis]) continue;
    if (given.shape()[axis] == 1 || given.element_count() == 0) continue;
    fail("{} has byte strides {}, but the plan was made for {}; plan with its spec()", role,
         given.byte_strides(), planned.byte_strides());
  }
}

bool is_identical(const TensorSpec& a, const TensorSpec& b) {
  if (a.rank() != b.rank() || a.dtype() != b.dtype() || &a.device() != &b.device()) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] != b.shape()[axis]) return false;
    if (a.byte_strides()[axis] != b.byte_strides()[axis]) return false;
  }
  return true;
}

Overlap overlap_of(const Tensor& x, const Tensor& out) {
  const Address from = x.address();
  const Address to = out.address();
  if (from.handle != to.handle && !x.device().has_pointers()) return Overlap::No;
  const auto place = [](Address a) {
    return reinterpret_cast<uintptr_t>(a.handle) + static_cast<uint64_t>(a.offset);
  };
  return overlap_between(x.spec(), out.spec(), static_cast<int64_t>(place(to) - place(from)));
}

std::string name_input(size_t index, size_t count) {
  return count == 1 ? "the input" : text("input {}", index);
}

void check_tensors(std::span<const Tensor> xs, std::span<const TensorSpec> inputs,
                   const Tensor& out, const TensorSpec& output) {
  if (xs.size() != inputs.size()) fail("it takes {} inputs, not {}", inputs.size(), xs.size());
  // On a tiny tensor these checks cost more than the move, so the usual case comes first.
  for (size_t i = 0; i < xs.size(); ++i) {
    if (is_identical(xs[i].spec(), inputs[i])) continue;
    check_matches_plan(xs[i].spec(), inputs[i], name_input(i, xs.size()));
  }
  if (!is_identical(out.spec(), output)) check_matches_plan(out.spec(), output, "out");
}

}  // namespace

void check_output_spec(const TensorSpec& out, const TensorSpec& expected) {
  check_same_elements(out, expected, "out");
  refuse_overlap(overlap_within(out), "itself");
}

void check_run(std::span<const Tensor> xs, std::span<const TensorSpec> inputs, const Tensor& out,
               const TensorSpec& output) {
  check_tensors(xs, inputs, out, output);
  if (out.access() == Access::ReadOnly) fail("out is read-only");
  for (size_t i = 0; i < xs.size(); ++i) {
    const Overlap overlap = overlap_of(xs[i], out);
    if (overlap != Overlap::No) refuse_overlap(overlap, name_input(i, xs.size()));
  }
}

}  // namespace restride
