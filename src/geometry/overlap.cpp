#include "geometry/overlap.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"

namespace restride {
namespace {

constexpr int64_t kMaxSteps = 1 << 20;  // About 10 ms.
// No memory is this large, and below it no sum in this file can overflow.
constexpr int64_t kMaxSpan = int64_t{1} << 60;

// Asks whether some sum of stride * x, each x in [0, most], comes to a target.
class Equation {
 public:
  void add(int64_t stride, int64_t most) {
    if (stride == 0 || most == 0) return;
    Term* at = std::find_if(terms_, terms_ + count_, [&](Term t) { return t.stride <= stride; });
    if (at != terms_ + count_ && at->stride == stride) {
      at->most += most;
      return;
    }
    for (Term* to = terms_ + count_; to != at; --to) to[0] = to[-1];
    *at = {stride, most, 0, 0};
    ++count_;
  }

  Overlap solve(int64_t target, int64_t& steps_left) {
    int64_t reach = 0;
    int64_t common = 0;
    for (int i = count_ - 1; i >= 0; --i) {
      terms_[i].reach_after = reach;
      reach += terms_[i].stride * terms_[i].most;
      terms_[i].common = common = std::gcd(common, terms_[i].stride);
    }
    if (target < 0 || target > reach) return Overlap::No;
    return search(0, target, steps_left);
  }

 private:
  struct Term {
    int64_t stride;  // Falling from term to term.
    int64_t most;
    int64_t reach_after;  // The greatest sum of the later terms.
    int64_t common;       // The greatest divisor of this and the later strides.
  };

  Overlap search(int i, int64_t target, int64_t& steps_left) const {
    if (i == count_) return Overlap::Yes;
    const Term& term = terms_[i];
    if (target % term.common != 0) return Overlap::No;
    const int64_t least = ceil_div(std::max<int64_t>(target - term.reach_after, 0), term.stride);
    for (int64_t x = std::min(term.most, target / term.stride); x >= least; --x) {
      if (--steps_left < 0) return Overlap::Undecided;
      const Overlap found = search(i + 1, target - x * term.stride, steps_left);
      if (found != Overlap::No) return found;
    }
    return Overlap::No;
  }

  Term terms_[2 * kMaxRank + 1];
  int count_ = 0;
};

int64_t span_of(const TensorSpec& spec) { return spec.span_end() - spec.span_begin(); }

int64_t stride_of(const TensorSpec& spec, int axis) {
  return spec.shape()[axis] > 1 ? std::abs(spec.byte_strides()[axis]) : 0;
}

// Whether two elements share a byte whose indices first differ on `axis`. The difference is in
// [1, n) there and in (-n, n) on each later axis; the equation shifts each range to start at 0.
Overlap overlap_from_axis(const TensorSpec& spec, int axis, int64_t& steps_left) {
  if (spec.shape()[axis] == 1) return Overlap::No;
  Equation equation;
  equation.add(stride_of(spec, axis), spec.shape()[axis] - 2);
  int64_t target = spec.dtype().size - 1 - stride_of(spec, axis);
  equation.add(1, 2 * (spec.dtype().size - 1));
  for (int later = axis + 1; later < spec.rank(); ++later) {
    if (stride_of(spec, later) == 0) continue;
    equation.add(stride_of(spec, later), 2 * (spec.shape()[later] - 1));
    target += stride_of(spec, later) * (spec.shape()[later] - 1);
  }
  return equation.solve(target, steps_left);
}

}  // namespace

Overlap overlap_within(const TensorSpec& spec) {
  if (spec.is_contiguous()) return Overlap::No;
  if (spec.byte_count() > span_of(spec)) return Overlap::Yes;
  if (span_of(spec) > kMaxSpan) return Overlap::Undecided;
  int64_t steps_left = kMaxSteps;
  for (int axis = 0; axis < spec.rank(); ++axis) {
    const Overlap found = overlap_from_axis(spec, axis, steps_left);
    if (found != Overlap::No) return found;
  }
  return Overlap::No;
}

Overlap overlap_between(const TensorSpec& a, const TensorSpec& b, int64_t distance) {
  if (a.element_count() == 0 || b.element_count() == 0) return Overlap::No;
  if (span_of(a) > kMaxSpan || span_of(b) > kMaxSpan) return Overlap::Undecided;
  if (distance >= a.span_end() - b.span_begin() || distance <= a.span_begin() - b.span_end()) {
    return Overlap::No;
  }
  // Count up from a's lowest byte and down from b's highest: they share a byte if the counts meet.
  Equation equation;
  equation.add(1, a.dtype().size - 1 + b.dtype().size - 1);
  for (const TensorSpec* spec : {&a, &b}) {
    for (int axis = 0; axis < spec->rank(); ++axis) {
      equation.add(stride_of(*spec, axis), spec->shape()[axis] - 1);
    }
  }
  int64_t steps_left = kMaxSteps;
  return equation.solve(distance + b.span_end() - 1 - a.span_begin(), steps_left);
}

}  // namespace restride
