// Reads the text of a pattern such as "b (c p q) h w -> b c (h p) (w q)".
#pragma once

#include <string_view>

#include "base/small_vector.hpp"

namespace restride {

inline constexpr std::string_view kEllipsis = "...";

struct Token {
  enum Kind { Name, Number, Ellipsis, Open, Close };
  Kind kind;
  std::string_view text;

  // Most words differ in their first letter, or have no other. None is empty.
  bool is(std::string_view word) const {
    return text.size() == word.size() && text[0] == word[0] && (text.size() == 1 || text == word);
  }
};

using TokenList = SmallVector<Token, 16>;

// Brackets are balanced and never nested, and no name stands twice on a side. A lone 1 has become
// an empty pair of brackets, and a 1 within brackets has gone. The tokens point into the text.
struct Pattern {
  TokenList left;
  TokenList right;
};

Pattern parse_pattern(std::string_view pattern);

}  // namespace restride
