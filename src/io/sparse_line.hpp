// The syntax of one line of a .tns or .mtx file.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "restride/dims.hpp"

namespace restride::io {

// A number from 0 up, also as NumPy's savetxt writes it: "3.000000000000000000e+00".
std::optional<int64_t> parse_whole_number(std::string_view field);

// The fields of a line, less any comment. Spaces and tabs separate them, or else commas do.
class LineFields {
 public:
  void split(std::string_view line);

  int size() const { return size_; }
  bool ends_in_comma() const { return ends_in_comma_; }
  std::string_view operator[](int i) const { return fields_[i].text; }

  // -1 if the field is none. An optional would go through memory, and stall on every index.
  int64_t whole_number(int i) const {
    const Field& field = fields_[i];
    return field.number >= 0 ? field.number : parse_whole_number(field.text).value_or(-1);
  }

 private:
  struct Field {
    std::string_view text;
    int64_t number = -1;  // Set for a few plain digits, which are read while they are skipped.
  };

  static Field read_field(const char* start, const char* end);

  std::array<Field, kMaxRank + 2> fields_;  // A complex value has two.
  int size_ = 0;
  bool ends_in_comma_ = false;
};

// Whether a comment starts as "# shape: 9 4" does, and the sizes in it.
bool is_shape_comment(std::string_view line);
std::optional<Dims> parse_shape_comment(std::string_view line);

}  // namespace restride::io
