#include "geometry/size.hpp"

namespace restride {
namespace {

using Kind = Expression::Kind;

Symbols& owner_of(Size a, Size b) { return *(a.expression() ? a : b).expression()->owner; }

}  // namespace

bool Size::has_same_expression(Size other) const {
  const Expression* a = expression_;
  const Expression* b = other.expression_;
  return a->kind == b->kind && a->left.is(b->left) && a->right.is(b->right);
}

Size Symbols::make(Kind kind, Size left, Size right, int64_t value) {
  expressions_.push_back({kind, left, right, this});
  return {value, &expressions_.back()};
}

Size symbolic_result(Kind kind, Size left, Size right, int64_t value) {
  // A tracer records every operation, so those that change nothing are left out.
  const int64_t neutral = kind == Kind::Add || kind == Kind::Subtract ? 0 : 1;
  if (right.is(neutral)) return kind == Kind::Modulo ? Size(0) : left;
  if (left.is(neutral) && (kind == Kind::Add || kind == Kind::Multiply)) return right;
  return owner_of(left, right).make(kind, left, right, value);
}

void record_comparison(Kind kind, Size left, Size right) {
  if (!left.is(right)) owner_of(left, right).assume(kind, left, right);
}

Extents values_of(const Shape& shape) {
  Extents values;
  int64_t* to = values.extend(shape.size());
  for (const Size size : shape) *to++ = size.value();
  return values;
}

Axes inverse(const Axes& order) {
  Axes back = order;
  for (int axis = 0; axis < order.size(); ++axis) back[order[axis]] = axis;
  return back;
}

Size product(const Shape& sizes) {
  Size result = 1;
  for (const Size size : sizes) result = result * size;
  return result;
}

}  // namespace restride
