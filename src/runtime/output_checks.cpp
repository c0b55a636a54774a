#include "runtime/output_checks.hpp"

#include <algorithm>
#include <numeric>

#include "base/check.hpp"
#include "base/thread_spare.hpp"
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

void refuse_overlap(Overlap overlap, std::string_view out, std::string_view other) {
  if (overlap == Overlap::Yes) fail("{} overlaps {}", out, other);
  if (overlap == Overlap::Undecided)
    fail("{} may overlap {}: it is too hard to decide", out, other);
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

Overlap overlap_of(const TensorSpec& x, Address from, const TensorSpec& out, Address to) {
  if (&x.device() != &out.device()) return Overlap::No;
  if (from.handle != to.handle && !x.device().has_pointers()) return Overlap::No;
  const auto place = [](Address a) {
    return reinterpret_cast<uintptr_t>(a.handle) + static_cast<uint64_t>(a.offset);
  };
  return overlap_between(x, out, static_cast<int64_t>(place(to) - place(from)));
}

std::string name_input(size_t index, size_t count) {
  return count == 1 ? "the input" : text("input {}", index);
}

std::string name_output(size_t index, size_t count) {
  return count == 1 ? "out" : text("out {}", index);
}

// In the order of their addresses, each output need be compared only with those that it reaches.
void check_outputs_apart(std::span<const Address> outs, std::span<const TensorSpec> specs) {
  const auto start = [&](size_t i) {
    return reinterpret_cast<intptr_t>(outs[i].handle) + outs[i].offset + specs[i].span_begin();
  };
  const ThreadSpare<std::vector<size_t>> order;
  order->resize(outs.size());
  std::iota(order->begin(), order->end(), 0);
  std::sort(order->begin(), order->end(), [&](size_t a, size_t b) { return start(a) < start(b); });
  for (auto a = order->begin(); a != order->end(); ++a) {
    const int64_t reach = specs[*a].span_end() - specs[*a].span_begin();
    for (auto b = a + 1; b != order->end() && start(*b) - start(*a) < reach; ++b) {
      const Overlap overlap = overlap_of(specs[*a], outs[*a], specs[*b], outs[*b]);
      if (overlap != Overlap::No) refuse_overlap(overlap, text("out {}", *b), text("out {}", *a));
    }
  }
}

}  // namespace

void check_output_specs(std::span<const TensorSpec> outs, std::span<const TensorSpec> expected) {
  if (outs.size() != expected.size()) {
    fail("there are {} results, but {} outputs", expected.size(), outs.size());
  }
  for (size_t i = 0; i < outs.size(); ++i) {
    const std::string name = name_output(i, outs.size());
    check_same_elements(outs[i], expected[i], name);
    refuse_overlap(overlap_within(outs[i]), name, "itself");
  }
}

void check_tensors(std::span<const Tensor> xs, std::span<const TensorSpec> inputs,
                   std::span<const Tensor> outs, std::span<const TensorSpec> outputs) {
  if (xs.size() != inputs.size()) fail("it takes {} inputs, not {}", inputs.size(), xs.size());
  if (outs.size() != outputs.size()) fail("it has {} outputs, not {}", outputs.size(), outs.size());
  // On a tiny tensor these checks cost more than the move, so the usual case comes first.
  for (size_t i = 0; i < xs.size(); ++i) {
    if (is_identical(xs[i].spec(), inputs[i])) continue;
    check_matches_plan(xs[i].spec(), inputs[i], name_input(i, xs.size()));
  }
  for (size_t i = 0; i < outs.size(); ++i) {
    if (outs[i].access() == Access::ReadOnly) fail("{} is read-only", name_output(i, outs.size()));
    if (is_identical(outs[i].spec(), outputs[i])) continue;
    check_matches_plan(outs[i].spec(), outputs[i], name_output(i, outs.size()));
  }
}

void check_apart(std::span<const Address> xs, std::span<const TensorSpec> inputs,
                 std::span<const Address> outs, std::span<const TensorSpec> outputs) {
  for (size_t o = 0; o < outs.size(); ++o) {
    for (size_t i = 0; i < xs.size(); ++i) {
      const Overlap overlap = overlap_of(inputs[i], xs[i], outputs[o], outs[o]);
      if (overlap == Overlap::No) continue;
      refuse_overlap(overlap, name_output(o, outs.size()), name_input(i, xs.size()));
    }
  }
  if (outs.size() > 1) check_outputs_apart(outs, outputs);
}

}  // namespace restride
