#include "geometry/pattern.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>

#include "base/arithmetic.hpp"
#include "geometry/pattern_syntax.hpp"

namespace restride {
namespace {

using Tokens = std::span<const Token>;

bool contains(Tokens side, std::string_view word) {
  return std::any_of(side.begin(), side.end(), [&](const Token& t) { return t.is(word); });
}

// Takes the next axis off a side: a lone name or ellipsis, or what a pair of brackets holds.
struct Term {
  Tokens members;
  bool bracketed;
};

Term take_term(Tokens& side) {
  if (side.front().kind != Token::Open) {
    const Term term{side.first(1), false};
    side = side.subspan(1);
    return term;
  }
  size_t close = 1;
  while (side[close].kind != Token::Close) ++close;
  const Term term{side.subspan(1, close - 1), true};
  side = side.subspan(close + 1);
  return term;
}

void check_all_appear(Tokens side, Tokens other, std::string_view side_name) {
  for (const Token& token : side) {
    const bool is_axis = token.kind == Token::Name || token.kind == Token::Ellipsis;
    if (is_axis && !contains(other, token.text)) {
      fail("{} stands only on the {}", quote(token.text), side_name);
    }
  }
}

void refuse_numbers(Tokens side, std::string_view where) {
  for (const Token& token : side) {
    if (token.kind != Token::Number) continue;
    fail("the only number allowed {} is 1, not {}; name the axis and give its size", where,
         quote(token.text));
  }
}

int64_t read_number(std::string_view digits) {
  int64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (number < 1) fail("a new axis must have a size from 1 to 2^63 - 1, not {}", quote(digits));
  return number;
}

void check_given_sizes(const NamedSizes& sizes, Tokens names) {
  for (const auto* given = sizes.begin(); given != sizes.end(); ++given) {
    const auto is_its_token = [&](const Token& t) {
      return t.kind == Token::Name && t.text == given->name;
    };
    if (std::none_of(names.begin(), names.end(), is_its_token)) {
      fail("a size is given for {}, which the pattern does not use", quote(given->name));
    }
    if (given->size.value() < 0) {
      fail("the size of {} is negative, {}", quote(given->name), given->size);
    }
    if (std::any_of(sizes.begin(), given, [&](const auto& s) { return s.name == given->name; })) {
      fail("the size of {} is given twice", quote(given->name));
    }
  }
}

// How many axes the ellipsis stands for.
int count_hidden_axes(Tokens left, int rank) {
  int named = 0;
  bool has_ellipsis = false;
  while (!left.empty()) {
    const Term term = take_term(left);
    if (!contains(term.members, kEllipsis)) {
      ++named;
      continue;
    }
    if (term.bracketed) fail("'...' may not stand in a group on the left");
    has_ellipsis = true;
  }
  if (has_ellipsis ? named > rank : named != rank) {
    fail("the pattern needs rank {}{}, not {}", named, has_ellipsis ? " or more" : "", rank);
  }
  return rank - named;
}

class Binder {
 public:
  Binder(const Shape& shape, const NamedSizes& sizes, BoundPattern& bound)
      : shape_(shape), sizes_(sizes), bound_(bound) {}

  void split_input(Tokens left) {
    const int hidden = count_hidden_axes(left, shape_.size());
    for (int axis = 0; !left.empty();) {
      const Tokens members = take_term(left).members;
      if (contains(members, kEllipsis)) {
        for (int i = 0; i < hidden; ++i, ++axis) add_split_axis(kEllipsis, shape_[axis]);
        continue;
      }
      const Size inferred = infer_size(members, axis++);
      for (const Token& t : members) add_split_axis(t.text, size_of(t.text).value_or(inferred));
    }
  }

  void merge_output(Tokens right) {
    while (!right.empty()) {
      const Term term = take_term(right);
      const int first = bound_.order.size();
      for (const Token& token : term.members) place(token);
      if (term.bracketed) bound_.merged.push_back(1);
      for (int i = first; i < bound_.order.size(); ++i) {
        if (!term.bracketed) bound_.merged.push_back(1);
        bound_.merged.back() = bound_.merged.back() * bound_.repeated[i];
      }
    }
  }

 private:
  std::optional<Size> size_of(std::string_view name) const {
    for (const NamedSize& given : sizes_) {
      if (given.name == name) return given.size;
    }
    return std::nullopt;
  }

  // The size of the group's one member that has none given, if there is one.
  Size infer_size(Tokens members, int axis) const {
    Size known = 1;
    std::string_view unknown;
    for (const Token& token : members) {
      if (const auto size = size_of(token.text)) {
        known = known * *size;
      } else if (unknown.empty()) {
        unknown = token.text;
      } else {
        fail("cannot infer both {} and {}; give a size", quote(unknown), quote(token.text));
      }
    }
    const Size size = shape_[axis];
    if (unknown.empty()) {
      if (size == known) return 1;
      fail("axis {} has size {}, but the pattern makes it {}", axis, size, known);
    }
    if (known.is(1)) return size;
    if (known == 0) fail("cannot infer {} beside a size of 0", quote(unknown));
    if (size % known != 0) {
      fail("size {} of axis {} does not divide by {}; first pad the axis by {}", size, axis, known,
           known.value() - size.value() % known.value());
    }
    return size / known;
  }

  // Appends to the result's order the axes that a word of the right side stands for.
  void place(const Token& token) {
    const int placed = bound_.order.size();
    for (int axis = 0; axis < names_.size(); ++axis) {
      if (!token.is(names_[axis])) continue;
      bound_.order.push_back(axis);
      bound_.repeated.push_back(bound_.split[axis]);
    }
    if (bound_.order.size() > placed || token.kind == Token::Ellipsis) return;
    const std::optional<Size> size =
        token.kind == Token::Number ? read_number(token.text) : size_of(token.text);
    if (!size) fail("the new axis {} needs a size", quote(token.text));
    bound_.order.push_back(names_.size());
    bound_.repeated.push_back(*size);
    add_split_axis({}, 1);
  }

  void add_split_axis(std::string_view name, Size size) {
    if (names_.size() == kMaxRank) fail("once split, the rank exceeds the limit of 32 axes");
    names_.push_back(name);
    bound_.split.push_back(size);
  }

  const Shape& shape_;
  const NamedSizes& sizes_;
  BoundPattern& bound_;
  SmallVector<std::string_view> names_;  // Of the split axes.
};

}  // namespace

BoundPattern bind_pattern(const Shape& shape, std::string_view pattern, const NamedSizes& sizes,
                          NewAxes new_axes) {
  const Pattern sides = parse_pattern(pattern);
  const Tokens left(sides.left.begin(), sides.left.end());
  const Tokens right(sides.right.begin(), sides.right.end());
  refuse_numbers(left, "on the left");
  if (new_axes == NewAxes::Refused) refuse_numbers(right, "in a pattern");
  check_all_appear(left, right, "left");
  if (new_axes == NewAxes::Refused) check_all_appear(right, left, "right");
  if (contains(right, kEllipsis) && !contains(left, kEllipsis)) {
    fail("'...' stands only on the right");
  }
  check_given_sizes(sizes, right);
  BoundPattern bound;
  Binder binder(shape, sizes, bound);
  binder.split_input(left);
  binder.merge_output(right);
  return bound;
}

}  // namespace restride
