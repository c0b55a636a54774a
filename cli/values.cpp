#include "values.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <utility>

#include "base/check.hpp"
#include "io/bytes.hpp"
#include "io/npy.hpp"
#include "io/safetensors.hpp"

namespace restride::cli {
namespace {

std::string_view trim(std::string_view word, std::string_view characters = " ") {
  const size_t first = word.find_first_not_of(characters);
  if (first == std::string_view::npos) return {};
  return word.substr(first, word.find_last_not_of(characters) + 1 - first);
}

double parse_real(const std::string& digits) {
  char* end = nullptr;
  errno = 0;
  const double value = std::strtod(digits.c_str(), &end);
  if (digits.empty() || *end != '\0') fail("{} is not a number", quote(digits));
  if (errno == ERANGE && std::isinf(value)) fail("{} is too large for float64", quote(digits));
  return value;
}

double parse_fraction(const std::string& word) {
  const size_t slash = word.find('/');
  if (slash == std::string::npos) return parse_real(word);
  const double divisor = parse_real(word.substr(slash + 1));
  if (divisor == 0) fail("{} divides by 0", quote(word));
  return parse_real(word.substr(0, slash)) / divisor;
}

}  // namespace

int64_t parse_whole(std::string_view digits) {
  const std::optional<int64_t> value = io::parse_integer(digits);
  if (!value) fail("{} is not a whole number that fits 64 bits", quote(digits));
  return *value;
}

std::vector<std::string> split_at_commas(std::string_view list) {
  std::vector<std::string> words;
  while (!list.empty()) {
    const size_t comma = list.find(',');
    words.emplace_back(trim(list.substr(0, comma)));
    list.remove_prefix(comma == std::string_view::npos ? list.size() : comma + 1);
  }
  return words;
}

std::vector<int64_t> parse_wholes(std::string_view list) {
  std::vector<int64_t> numbers;
  for (const std::string& word : split_at_commas(trim(list, " ()[]"))) {
    numbers.push_back(parse_whole(word));
  }
  return numbers;
}

Dims parse_dims(std::string_view list) { return parse_wholes(list); }

std::vector<int64_t> parse_block(std::string_view list, const Parameter& parameter) {
  if (const std::optional<int64_t> size = io::parse_integer(trim(list))) {
    if (!parameter.if_bare.empty()) refuse_bare_block(parameter, *size);
    fail(
        "{0} does not say how many axes are spatial; write '{0},{0}' for two, and '{0},' or "
        "'[{0}]' for one",
        *size);
  }
  return parse_wholes(list);
}

std::string comma_separated(const Dims& dims) {
  std::string list;
  for (const int64_t value : dims) list += text("{}{}", list.empty() ? "" : ",", value);
  return list;
}

int parse_count(std::string_view digits) {
  const int64_t count = parse_whole(digits);
  if (count < 1 || !std::in_range<int>(count)) fail("{} is not from 1 to 2^31 - 1", count);
  return static_cast<int>(count);
}

int64_t parse_byte_count(const std::string& word) {
  const size_t digits = std::min(word.find_first_not_of("0123456789."), word.size());
  const std::string unit = io::lower_case(trim(std::string_view(word).substr(digits)));
  const size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const std::string_view rest = std::string_view(unit).substr(unit.empty() ? 0 : 1);
  const bool is_unit = power == 0 ? rest.empty() : power <= 4 && (rest == "b" || rest == "ib");
  if (digits == 0 || !is_unit) fail("{} is not a size such as 5GB, 512MiB or 1000", quote(word));
  const double bytes =
      std::round(parse_real(word.substr(0, digits)) * std::pow(rest == "ib" ? 1024 : 1000, power));
  if (bytes < 1 || bytes >= 0x1p63) fail("{} is not from 1 to 2^63 - 1 bytes", quote(word));
  return static_cast<int64_t>(bytes);
}

std::vector<double> parse_reals(std::string_view list) {
  std::vector<double> values;
  for (const std::string& word : split_at_commas(trim(list, " ()[]"))) {
    values.push_back(parse_fraction(word));
  }
  if (values.empty()) fail("a number is needed");
  return values;
}

DType parse_any_dtype(std::string_view name) {
  if (name.find_first_of("<>|=") == 0) return io::npy_dtype(name);
  return io::safetensors_bits(name) > 0 ? io::parse_safetensors_dtype(name) : parse_dtype(name);
}

NamedSize parse_axis_size(std::string_view word) {
  const size_t equals = word.find('=');
  if (equals == std::string_view::npos || equals == 0) {
    fail("{} is not a size such as p=16; put the whole pattern in quotes", quote(word));
  }
  return {word.substr(0, equals), parse_whole(word.substr(equals + 1))};
}

MarginList parse_margins(std::string_view list) {
  const std::vector<std::string> words = split_at_commas(trim(list, " ()[]"));
  if (words.size() % 2 != 0) fail("{} is not pairs of numbers, before and after", quote(list));
  MarginList margins;
  for (size_t i = 0; i < words.size(); i += 2) {
    // Brackets may open before a pair and close after it, but not part it.
    const std::string_view before = words[i];
    const std::string_view after = words[i + 1];
    margins.push_back(
        {parse_whole(before.substr(std::min(before.find_first_not_of(" (["), before.size()))),
         parse_whole(after.substr(0, after.find_last_not_of(" )]") + 1))});
  }
  return margins;
}

Scalar parse_scalar(const std::string& word) {
  if (word.find_first_of(",([") != std::string::npos) return parse_reals(word);
  const std::optional<int64_t> whole = io::parse_integer(word);
  if (whole && word != "-0") return *whole;
  uint64_t large = 0;
  const char* const end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, large);
  if (error == std::errc() && stop == end) return large;
  return parse_fraction(word);
}

}  // namespace restride::cli
