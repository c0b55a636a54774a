// Sizes that remember how they were computed. A compiler such as torch.compile traces a call once
// and runs it on other sizes, so it needs each size as an expression in those of the input.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/small_vector.hpp"

namespace restride {

struct Expression;
class Symbols;

// A number, and where it came from if it is symbolic. Arithmetic on it refuses to overflow.
class Size {
 public:
  Size() = default;
  Size(int64_t value) : value_(value) {}
  Size(int64_t value, const Expression* expression) : value_(value), expression_(expression) {}

  // The number in this call. Use it for checks that the host library repeats anyway.
  int64_t value() const { return value_; }
  // The same, for when the steps depend on it: they then hold only for this number.
  int64_t fixed() const;
  // Null for a constant.
  const Expression* expression() const { return expression_; }

  // Whether the two are equal whatever the symbols stand for.
  bool is(Size other) const {
    if (expression_ != nullptr && other.expression_ != nullptr) return has_same_expression(other);
    return expression_ == other.expression_ && value_ == other.value_;
  }

 private:
  bool has_same_expression(Size other) const;

  int64_t value_ = 0;
  const Expression* expression_ = nullptr;
};

struct Expression {
  enum class Kind {
    Axis,    // The size of axis `right` of the chain's value `left`.
    Symbol,  // The caller's symbolic argument number `left`.
    Add,
    Subtract,
    Multiply,
    Divide,  // Rounds down. The operands are not negative.
    Modulo,
    Equal,
    NotEqual,
    Less,
    NotLess,
  };

  Kind kind;
  Size left;
  Size right;
  Symbols* owner;
};

// Owns the expressions of one trace, and keeps the outcome of every comparison between them.
class Symbols {
 public:
  Size make(Expression::Kind kind, Size left, Size right, int64_t value);

  // The comparisons that came out true. The steps hold as long as these do.
  const std::vector<Expression>& assumptions() const { return assumptions_; }
  void assume(Expression::Kind kind, Size left, Size right) {
    assumptions_.push_back({kind, left, right, this});
  }

 private:
  std::deque<Expression> expressions_;
  std::vector<Expression> assumptions_;
};

// The slow paths of the operators below.
Size symbolic_result(Expression::Kind kind, Size left, Size right, int64_t value);
void record_comparison(Expression::Kind kind, Size left, Size right);

inline bool is_symbolic(Size a, Size b) {
  return a.expression() != nullptr || b.expression() != nullptr;
}

inline Size combine(Expression::Kind kind, Size a, Size b, int64_t value) {
  return is_symbolic(a, b) ? symbolic_result(kind, a, b, value) : Size(value);
}

inline Size operator+(Size a, Size b) {
  return combine(Expression::Kind::Add, a, b, checked_add(a.value(), b.value()));
}
inline Size operator-(Size a, Size b) {
  return combine(Expression::Kind::Subtract, a, b,
                 checked_add(a.value(), checked_mul(b.value(), -1)));
}
inline Size operator*(Size a, Size b) {
  return combine(Expression::Kind::Multiply, a, b, checked_mul(a.value(), b.value()));
}
inline Size operator/(Size a, Size b) {
  return combine(Expression::Kind::Divide, a, b, a.value() / b.value());
}
inline Size operator%(Size a, Size b) {
  return combine(Expression::Kind::Modulo, a, b, a.value() % b.value());
}

inline bool operator==(Size a, Size b) {
  using enum Expression::Kind;
  const bool equal = a.value() == b.value();
  if (is_symbolic(a, b)) record_comparison(equal ? Equal : NotEqual, a, b);
  return equal;
}
inline bool operator<(Size a, Size b) {
  using enum Expression::Kind;
  const bool less = a.value() < b.value();
  if (is_symbolic(a, b)) record_comparison(less ? Less : NotLess, a, b);
  return less;
}

inline int64_t Size::fixed() const {
  if (expression_ != nullptr) record_comparison(Expression::Kind::Equal, *this, value_);
  return value_;
}

inline int64_t printable(Size size) { return size.value(); }

// The sizes of axes. Within an op the rank may pass kMaxRank, which Dims cannot.
using Shape = SmallVector<Size>;
using Extents = SmallVector<int64_t>;
// The numbers of axes.
using Axes = SmallVector<int>;

Extents values_of(const Shape& shape);
Size product(const Shape& sizes);
// The permutation that undoes another.
Axes inverse(const Axes& order);

}  // namespace restride
