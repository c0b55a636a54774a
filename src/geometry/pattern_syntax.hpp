// Reads the text of a pattern such as "b (c p q) h w -> b c (h p) (w q)".
#pragma once

#include <string_view>
#include <vector>

namespace restride {

inline constexpr std::string_view kEllipsis = "...";

// A name or an ellipsis, or a bracket.
struct Token {
  enum Kind { Name, Ellipsis, Open, Close };
  Kind kind;
  std::string_view text;
};

// Brackets are balanced and never nested, and no name stands twice on a side. A lone 1 has become
// an empty pair of brackets, and a 1 within brackets has gone. The tokens point into the text.
struct Pattern {
  std::vector<Token> left;
  std::vector<Token> right;
};

Pattern parse_pattern(std::string_view pattern);

}  // namespace restride
