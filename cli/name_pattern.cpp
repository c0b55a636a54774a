#include "name_pattern.hpp"

#include <algorithm>
#include <cctype>

#include "base/check.hpp"
#include "io/bytes.hpp"

namespace restride::cli {

// Tries every length for each field in turn.
class NamePattern::Matcher {
 public:
  Matcher(const NamePattern& pattern, std::string_view name) : pattern_(pattern), name_(name) {}

  void match(size_t number, std::string_view rest) {
    if (number == pattern_.parts_.size()) return rest.empty() ? keep() : void();
    const Part& part = pattern_.parts_[number];
    const size_t longest = part.takes_dots ? rest.size() : std::min(rest.find('.'), rest.size());
    const bool is_last = number + 1 == pattern_.parts_.size();
    const size_t shortest = is_last ? rest.size() - part.literal.size() : 0;
    for (size_t end = rest.find(part.literal, std::max<size_t>(shortest, 1)); end <= longest;
         end = rest.find(part.literal, end + 1)) {
      if (--tries_left_ < 0)
        fail("{} has too many ways to match {}", quote(pattern_.text_), quote(name_));
      const auto [field, is_new] = fields_.emplace(part.field, rest.substr(0, end));
      if (field->second == rest.substr(0, end))
        match(number + 1, rest.substr(end + part.literal.size()));
      if (is_new) fields_.erase(field);
    }
  }

  std::optional<Fields> found;

 private:
  void keep() {
    if (!found) return void(found = fields_);
    const auto [one, other] = std::mismatch(found->begin(), found->end(), fields_.begin());
    fail("{} matches tensor {} in two ways: {{{}}} may be {} or {}", quote(pattern_.text_),
         quote(name_), one->first, quote(one->second), quote(other->second));
  }

  const NamePattern& pattern_;
  std::string_view name_;
  Fields fields_;
  int tries_left_ = 100'000;
};

NamePattern::NamePattern(std::string pattern) : text_(std::move(pattern)), parts_(1) {
  constexpr size_t kMaxFields = 32;
  if (text_.empty()) fail("a name cannot be empty");
  for (std::string_view rest = text_; !rest.empty();) {
    const bool is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
    if (is_doubled || (rest[0] != '{' && rest[0] != '}')) {
      parts_.back().literal += rest[0];
      rest.remove_prefix(is_doubled ? 2 : 1);
      continue;
    }
    const size_t end = rest.find('}');
    if (end == 0 || end == std::string_view::npos) {
      fail("{} has a {} alone; for a brace in a name, write it twice", quote(text_), rest[0]);
    }
    if (parts_.size() > kMaxFields) fail("{} exceeds the limit of 32 fields", quote(text_));
    parts_.push_back(parse_field(rest.substr(1, end - 1)));
    rest.remove_prefix(end + 1);
  }
}

NamePattern::Part NamePattern::parse_field(std::string_view inside) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const std::string field(inside.begin(),
                          std::find_if_not(inside.begin(), inside.end(), is_letter));
  const std::string_view rest = inside.substr(field.size());
  const int64_t width = rest.starts_with(":0") ? io::parse_integer(rest.substr(2)).value_or(0) : 0;
  if (field.empty() || !(rest.empty() || rest == "..." || (width > 0 && width < 20))) {
    fail("{} is no field such as {{n}}, {{rest...}} or {{n:03}}",
         quote(restride::text("{{{}}}", inside)));
  }
  return {field, rest == "...", static_cast<size_t>(width), {}};
}

std::set<std::string_view> NamePattern::field_names() const {
  std::set<std::string_view> names;
  for (size_t i = 1; i < parts_.size(); ++i) names.insert(parts_[i].field);
  return names;
}

std::optional<Fields> NamePattern::match(std::string_view name) const {
  if (!name.starts_with(prefix()) || !name.ends_with(parts_.back().literal)) return std::nullopt;
  Matcher matcher(*this, name);
  matcher.match(1, name.substr(prefix().size()));
  return std::move(matcher.found);
}

std::string NamePattern::fill(const Fields& fields) const {
  std::string name(prefix());
  for (size_t i = 1; i < parts_.size(); ++i) {
    const std::string_view value = fields.at(parts_[i].field);
    name.append(parts_[i].width - std::min(parts_[i].width, value.size()), '0');
    name.append(value).append(parts_[i].literal);
  }
  return name;
}

std::vector<std::string> names_of_results(const std::vector<NamePattern>& patterns, Fields fields,
                                          size_t count) {
  std::string number;
  std::set<std::string_view> known;
  for (const auto& [field, value] : fields) known.insert(field);
  const std::string_view counter = counter_of(patterns, known);
  if (counter.empty() && patterns.size() != count) {
    fail("there are {} parts, but {} name{}; give one for each, or one with a field such as {{i}}",
         count, patterns.size(), patterns.size() == 1 ? "" : "s");
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < count; ++i) {
    if (!counter.empty()) fields[counter] = number = std::to_string(i);
    names.push_back(patterns[counter.empty() ? i : 0].fill(fields));
  }
  return names;
}

std::string_view counter_of(const std::vector<NamePattern>& many,
                            const std::set<std::string_view>& known) {
  std::string_view counter;
  for (const NamePattern& pattern : many) {
    for (const std::string_view field : pattern.field_names()) {
      if (known.contains(field)) continue;
      if (many.size() > 1 || !counter.empty()) {
        fail("{{{}}} in {} stands for nothing: only one field can count, and only in a name alone",
             field, quote(pattern.text()));
      }
      counter = field;
    }
  }
  return counter;
}

}  // namespace restride::cli
