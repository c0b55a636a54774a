#include "geometry/pattern_syntax.hpp"

#include <algorithm>

#include "base/check.hpp"

namespace restride {
namespace {

constexpr size_t kMaxPatternBytes = 4096;
constexpr std::string_view kArrow = "->";
constexpr std::string_view kEllipsisCharacter = "\xe2\x80\xa6";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '.' ||
         static_cast<unsigned char>(c) >= 0x80;
}

void check_name(std::string_view word) {
  if (word.find('.') != std::string_view::npos) {
    fail("dots may stand only as '...', not as {}", quote(word));
  }
  if (is_digit(word.front())) fail("the name {} starts with a digit", quote(word));
  if (word.front() == '_' || word.back() == '_') {
    fail("the name {} starts or ends with an underscore", quote(word));
  }
}

class SideParser {
 public:
  explicit SideParser(std::string_view side_name) : side_name_(side_name) {}

  TokenList parse(std::string_view rest) {
    lacks_a_close_ =
        std::count(rest.begin(), rest.end(), '(') > std::count(rest.begin(), rest.end(), ')');
    while (!rest.empty()) {
      size_t length = 0;
      while (length < rest.size() && is_word_character(rest[length])) ++length;
      if (length > 0) {
        add_word(rest.substr(0, length));
      } else if (!is_space(rest.front())) {
        add_bracket(rest.substr(0, 1));
      }
      rest.remove_prefix(std::max<size_t>(length, 1));
    }
    if (in_group_) fail_unclosed();
    return std::move(tokens_);
  }

 private:
  [[noreturn]] void fail_unclosed() const {
    fail("a '(' on the {} is never closed: a ')' is missing", side_name_);
  }

  void add_bracket(std::string_view character) {
    if (character != "(" && character != ")") fail("unexpected character {}", quote(character));
    const bool opens = character == "(";
    if (opens && in_group_ && lacks_a_close_) fail_unclosed();
    if (opens && in_group_) fail("groups may not be nested");
    if (!opens && !in_group_) fail("a ')' on the {} was never opened", side_name_);
    in_group_ = opens;
    tokens_.push_back({opens ? Token::Open : Token::Close, character});
  }

  void add_word(std::string_view word) {
    if (word == "1") {
      if (in_group_) return;
      add_bracket("(");
      add_bracket(")");
      return;
    }
    if (std::all_of(word.begin(), word.end(), is_digit)) {
      return tokens_.push_back({Token::Number, word});
    }
    if (word == kEllipsisCharacter) word = kEllipsis;
    if (word != kEllipsis) check_name(word);
    for (const Token& earlier : tokens_) {
      if (earlier.is(word)) fail("{} stands twice on the {}", quote(word), side_name_);
    }
    tokens_.push_back({word == kEllipsis ? Token::Ellipsis : Token::Name, word});
  }

  std::string_view side_name_;
  TokenList tokens_;
  bool in_group_ = false;
  bool lacks_a_close_ = false;
};

}  // namespace

Pattern parse_pattern(std::string_view pattern) {
  if (pattern.size() > kMaxPatternBytes) {
    fail("the pattern has {} bytes; the limit is 4 KiB", pattern.size());
  }
  const size_t arrow = pattern.find(kArrow);
  if (arrow == std::string_view::npos || arrow != pattern.rfind(kArrow)) {
    fail("a pattern needs exactly one '->'");
  }
  return {SideParser("left").parse(pattern.substr(0, arrow)),
          SideParser("right").parse(pattern.substr(arrow + kArrow.size()))};
}

}  // namespace restride
