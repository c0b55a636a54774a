#include "geometry/pattern.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "base/arithmetic.hpp"
#include "geometry/pattern_syntax.hpp"

namespace restride {
namespace {

using Tokens = std::span<const Token>;

bool contains(Tokens side, std::string_view word) {
  return std::any_of(side.begin(), side.end(), [&](const Token& t) { return t.text == word; });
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

void check_given_sizes(const Sizes& sizes, Tokens left) {
  for (auto given = sizes.begin(); given != sizes.end(); ++given) {
    const auto is_its_token = [&](const Token& t) {
      return t.kind == Token::Name && t.text == given->name;
    };
    if (std::none_of(left.begin(), left.end(), is_its_token)) {
      fail("a size is given for {}, which the pattern does not use", quote(given->name));
    }
    if (given->size < 0) fail("the size of {} is negative, {}", quote(given->name), given->size);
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
  Binder(const Dims& shape, const Sizes& sizes) : shape_(shape), sizes_(sizes), builder_(shape) {}

  void split_input(Tokens left) {
    const int hidden = count_hidden_axes(left, shape_.size());
    for (int axis = 0; !left.empty();) {
      const Tokens members = take_term(left).members;
      if (contains(members, kEllipsis)) {
        for (int i = 0; i < hidden; ++i, ++axis) add_factor(kEllipsis, axis, shape_[axis]);
        continue;
      }
      const int64_t inferred = infer_size(members, axis);
      for (const Token& t : members) add_factor(t.text, axis, size_of(t.text).value_or(inferred));
      ++axis;
    }
  }

  AxisMap merge_output(Tokens right) {
    while (!right.empty()) {
      const Term term = take_term(right);
      Dims factors;
      for (const Token& token : term.members) {
        for (int factor = 0; factor < factor_count_; ++factor) {
          if (names_[factor] == token.text) factors.push_back(factor);
        }
      }
      if (term.bracketed) {
        builder_.merge(factors);
      } else {
        for (const int64_t factor : factors) builder_.merge({factor});
      }
    }
    return builder_.finish();
  }

 private:
  std::optional<int64_t> size_of(std::string_view name) const {
    for (const AxisSize& given : sizes_) {
      if (given.name == name) return given.size;
    }
    return std::nullopt;
  }

  // The size of the group's one member that has none given, if there is one.
  int64_t infer_size(Tokens members, int axis) const {
    int64_t known = 1;
    std::string_view unknown;
    for (const Token& token : members) {
      if (const auto size = size_of(token.text)) {
        known = checked_mul(known, *size);
      } else if (unknown.empty()) {
        unknown = token.text;
      } else {
        fail("cannot infer both {} and {}; give a size", quote(unknown), quote(token.text));
      }
    }
    const int64_t size = shape_[axis];
    if (unknown.empty()) {
      if (size != known)
        fail("axis {} has size {}, but the pattern makes it {}", axis, size, known);
      return 1;
    }
    if (known == 0) fail("cannot infer {} beside a size of 0", quote(unknown));
    if (size % known != 0) fail("size {} of axis {} does not divide by {}", size, axis, known);
    return size / known;
  }

  void add_factor(std::string_view name, int axis, int64_t size) {
    if (factor_count_ == kMaxRank) fail("once split, the rank exceeds the limit of 32 axes");
    names_[factor_count_++] = name;
    builder_.split(axis, size);
  }

  const Dims& shape_;
  const Sizes& sizes_;
  AxisMapBuilder builder_;
  std::string_view names_[kMaxRank];
  int factor_count_ = 0;
};

}  // namespace

AxisMap pattern_map(const Dims& shape, std::string_view pattern, const Sizes& sizes) {
  const auto [left, right] = parse_pattern(pattern);
  check_all_appear(left, right, "left");
  check_all_appear(right, left, "right");
  check_given_sizes(sizes, left);
  Binder binder(shape, sizes);
  binder.split_input(left);
  return binder.merge_output(right);
}

std::string describe_pattern(std::string_view pattern, const Sizes& sizes) {
  std::string description = quote(pattern);
  for (size_t i = 0; i < std::min<size_t>(sizes.size(), kMaxRank); ++i) {
    const std::string name = quote(sizes[i].name);
    description += text(", {}={}", name.substr(1, name.rfind('\'') - 1), sizes[i].size);
  }
  return description;
}

}  // namespace restride
