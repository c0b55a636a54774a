// Names with fields, as in 'model.layers.{n}.{rest...}'.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace restride::cli {

// The text of each field, by its name.
using Fields = std::map<std::string_view, std::string_view>;

// {x} stands for one or more characters but no dot, and {x...} for dots too. {x:03} is {x}, written
// with zeros in front up to that width. {{ and }} are braces.
class NamePattern {
 public:
  explicit NamePattern(std::string pattern);

  const std::string& text() const { return text_; }
  std::set<std::string_view> field_names() const;
  // What every name that matches starts with.
  std::string_view prefix() const { return parts_[0].literal; }

  // The result refers to the name and to this. Refuses a name that matches in two ways.
  std::optional<Fields> match(std::string_view name) const;
  std::string fill(const Fields& fields) const;

 private:
  // A field and the text after it. The first part has no field.
  struct Part {
    std::string field;
    bool takes_dots = false;
    size_t width = 0;
    std::string literal;
  };
  class Matcher;

  static Part parse_field(std::string_view inside);

  std::string text_;
  std::vector<Part> parts_;
};

// Several tensors are named by a pattern each, or by one pattern with a field that counts them.
// This is that field: the one that is not `known`, if there is any. Refuses more.
std::string_view counter_of(const std::vector<NamePattern>& many,
                            const std::set<std::string_view>& known);

std::vector<std::string> names_of_results(const std::vector<NamePattern>& patterns, Fields fields,
                                          size_t count);

}  // namespace restride::cli
