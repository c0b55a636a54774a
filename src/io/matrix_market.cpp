#include "io/matrix_market.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "base/arithmetic.hpp"
#include "base/check.hpp"
#include "io/bytes.hpp"

namespace restride::io {
namespace {

using Field = Banner::Field;
using Symmetry = Banner::Symmetry;

// In the order of their enums.
constexpr std::array kFields = {"real", "integer", "complex", "pattern", "unsigned-integer"};
constexpr std::array kSymmetries = {"general", "symmetric", "skew-symmetric", "hermitian"};

size_t place_in(std::span<const char* const> words, std::string_view word) {
  const auto found = std::find(words.begin(), words.end(), word);
  if (found != words.end()) return found - words.begin();
  fail("the banner has {} in place of {}, {}, {} or {}", quote(word), words[0], words[1], words[2],
       words[3]);
}

// Takes one of these characters off the front, if it is there.
bool take_one_of(std::string_view& field, std::string_view characters) {
  const bool is_there = !field.empty() && characters.find(field[0]) != std::string_view::npos;
  field.remove_prefix(is_there ? 1 : 0);
  return is_there;
}

size_t take_digits(std::string_view& field) {
  size_t count = 0;
  while (count < field.size() && field[count] >= '0' && field[count] <= '9') ++count;
  field.remove_prefix(count);
  return count;
}

}  // namespace

int Banner::value_count() const {
  if (field == Field::Pattern) return 0;
  return field == Field::Complex ? 2 : 1;
}

std::optional<Banner> parse_banner(std::string_view line) {
  std::istringstream words(lower_case(line));
  std::string mark;
  std::string object;
  std::string format;
  std::string field;
  std::string symmetry;
  words >> mark >> object >> format >> field >> symmetry;
  if (mark.starts_with("%%matrixmarket") && mark != "%%matrixmarket") {
    fail("the words of the banner are not separated by plain spaces");
  }
  // A printf with "%%" in its format leaves only one.
  if (mark != "%%matrixmarket" && mark != "%matrixmarket") return std::nullopt;
  if ((object != "matrix" && object != "tensor") || (format != "coordinate" && format != "array")) {
    fail("the banner has {} in place of matrix or tensor, and coordinate or array",
         quote(object + ' ' + format));
  }
  if (field == "double") field = "real";
  const Banner banner{static_cast<Field>(place_in(kFields, field)),
                      static_cast<Symmetry>(place_in(kSymmetries, symmetry)), object == "tensor",
                      format == "array"};
  if (banner.is_array && banner.field == Field::Pattern) fail("an array cannot be a pattern");
  const bool has_signs = banner.field != Field::Pattern && banner.field != Field::Unsigned;
  if (!has_signs && banner.symmetry == Symmetry::Skew) {
    fail("{} entries have no signs, so they cannot be skew-symmetric", field);
  }
  return banner;
}

ArrayOrder::ArrayOrder(const Banner& banner, const Dims& shape) : shape_(shape) {
  for (const int64_t size : shape) {
    count_ = checked_mul(count_, size);
    next_.push_back(0);
  }
  if (banner.symmetry == Symmetry::General) return;
  const int below = banner.symmetry == Symmetry::Skew ? 1 : 0;
  first_diagonal_ = below;
  next_[0] = below;
  count_ = (count_ - shape[0]) / 2 + (1 - below) * shape[0];
}

void ArrayOrder::append_next(std::vector<int64_t>& indices) {
  if (taken_++ == count_) fail("it is past the {} values of an array of {}", count_, shape_);
  indices.insert(indices.end(), next_.begin(), next_.end());
  for (int axis = 0; axis < shape_.size() && ++next_[axis] == shape_[axis]; ++axis) next_[axis] = 0;
  if (first_diagonal_) next_[0] = std::max(next_[0], next_[1] + *first_diagonal_);
}

std::string matrix_market_header(const Banner& banner, const Dims& shape, int64_t entry_count) {
  std::string header =
      text("%%MatrixMarket {} coordinate {} {}\n", shape.size() == 2 ? "matrix" : "tensor",
           kFields.at(static_cast<size_t>(banner.field)),
           kSymmetries.at(static_cast<size_t>(banner.symmetry)));
  for (const int64_t size : shape) header += text("{} ", size);
  return header + text("{}\n", entry_count);
}

void append_mirrored(const Banner& banner, std::string_view number, int place, std::string& out) {
  if (banner.symmetry == Symmetry::Skew || (banner.symmetry == Symmetry::Hermitian && place == 1)) {
    if (!number.starts_with('-')) out += '-';
    take_one_of(number, "+-");
  }
  out += number;
}

void spell_plainly(std::string& numbers) {
  char before = ' ';
  size_t size = 0;
  for (const char c : numbers) {
    const bool is_leading_plus = c == '+' && (before == ' ' || before == '\n');
    if (!is_leading_plus) numbers[size++] = c == 'd' || c == 'D' ? 'e' : c;
    before = c;
  }
  numbers.resize(size);
}

bool is_number(std::string_view field) {
  take_one_of(field, "+-");
  size_t digits = take_digits(field);
  const bool has_point = take_one_of(field, ".");
  digits += take_digits(field);
  if (digits == 0) {
    const std::string word = lower_case(field);
    return !has_point && (word == "inf" || word == "infinity" || word == "nan");
  }
  if (!take_one_of(field, "eEdD")) return field.empty();  // Fortran writes a D.
  take_one_of(field, "+-");
  return take_digits(field) > 0 && field.empty();
}

}  // namespace restride::io
