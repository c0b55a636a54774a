#include "io/sparse_line.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

#include "base/check.hpp"
#include "io/bytes.hpp"

namespace restride::io {
namespace {

bool is_gap(char c) { return c == ' ' || c == '\t' || c == ','; }
bool is_control(char c) { return static_cast<unsigned char>(c) < ' '; }
bool starts_comment(char c) { return c == '#' || c == '%'; }

// Digits, points and exponents all come after the comma in ASCII, so most bytes take one test.
bool is_in_field(char c) {
  return static_cast<unsigned char>(c) > ',' || !(is_gap(c) || is_control(c));
}

std::optional<int64_t> parse_whole_float(std::string_view field) {
  if (field.empty() || field.find_first_not_of("0123456789.eE+") != std::string_view::npos) {
    return std::nullopt;
  }
  const std::string terminated(field);
  char* end = nullptr;
  const double value = std::strtod(terminated.c_str(), &end);
  // From 2^53 on, a float may not be the number that its writer meant.
  if (*end != '\0' || value != std::floor(value) || value >= 0x1p53) return std::nullopt;
  return static_cast<int64_t>(value);
}

std::string_view skip_any_of(std::string_view line, std::string_view characters) {
  return line.substr(std::min(line.find_first_not_of(characters), line.size()));
}

}  // namespace

inline LineFields::Field LineFields::read_field(const char* start, const char* end) {
  constexpr size_t kDigitsThatFit = 18;
  const char* at = start;
  uint64_t number = 0;
  for (; at != end && *at >= '0' && *at <= '9'; ++at) number = number * 10 + (*at - '0');
  const char* const digits_end = at;
  while (at != end && is_in_field(*at)) ++at;
  const std::string_view field(start, at - start);
  const bool is_plain = at == digits_end && field.size() <= kDigitsThatFit;
  return {field, is_plain ? static_cast<int64_t>(number) : -1};
}

void LineFields::split(std::string_view line) {
  const char* at = line.data();
  const char* const end = at + line.size();
  int count = 0;
  int commas_per_gap = 0;
  for (;; ++count) {
    int commas = 0;
    for (; at != end && is_gap(*at); ++at) commas += *at == ',' ? 1 : 0;
    if (at == end || starts_comment(*at)) {
      ends_in_comma_ = commas > 0;  // Spreadsheets pad short rows.
      break;
    }
    if (is_control(*at)) fail("it has the control character {}", quote({at, 1}));
    if (commas > (count == 0 ? 0 : 1)) fail("it has an empty field");
    if (count == 1) commas_per_gap = commas;
    if (commas != commas_per_gap) {
      fail("it separates some fields by commas and some by spaces; write 1,5 as 1.5");
    }
    if (count == std::ssize(fields_)) fail("it exceeds the limit of 32 axes");
    fields_[count] = read_field(at, end);
    at += fields_[count].text.size();
  }
  size_ = count;
}

std::optional<int64_t> parse_whole_number(std::string_view field) {
  const std::optional<int64_t> value = parse_integer(field);
  if (!value) return parse_whole_float(field);
  return *value >= 0 ? value : std::nullopt;
}

bool is_shape_comment(std::string_view line) {
  line = skip_any_of(line, " \t#%");
  return line.starts_with("shape:") || line.starts_with("Shape:");
}

std::optional<Dims> parse_shape_comment(std::string_view line) {
  constexpr std::string_view kPunctuation = " \t,x()[]";
  if (!is_shape_comment(line)) return std::nullopt;
  line.remove_prefix(line.find(':') + 1);
  Dims shape;
  while (!(line = skip_any_of(line, kPunctuation)).empty()) {
    const std::string_view digits = line.substr(0, line.find_first_of(kPunctuation));
    const std::optional<int64_t> size = parse_whole_number(digits);
    if (!size && shape.empty()) return std::nullopt;  // Prose, as in "# shape: users by items".
    if (!size) fail("{} in the shape comment is not a size", quote(digits));
    shape.push_back(*size);
    line.remove_prefix(digits.size());
  }
  return shape.empty() ? std::nullopt : std::optional(shape);
}

}  // namespace restride::io
