// What is particular to Matrix Market files: the banner, mirrored entries and dense arrays.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "restride/dims.hpp"

namespace restride::io {

// The first line: "%%MatrixMarket matrix coordinate real general".
struct Banner {
  enum class Field { Real, Integer, Complex, Pattern, Unsigned };  // The last is SciPy's own.
  enum class Symmetry { General, Symmetric, Skew, Hermitian };

  Field field = Field::Real;
  Symmetry symmetry = Symmetry::General;
  bool is_tensor = false;  // TACO's .ttx, which has any rank.
  bool is_array = false;   // Dense: every value, and no indices.

  // How many numbers follow an entry's indices.
  int value_count() const;
};

// Empty if the line is no banner. Refuses any word that it does not know.
std::optional<Banner> parse_banner(std::string_view line);

// The places of an array's values: column by column, and only the lower triangle if it is mirrored.
class ArrayOrder {
 public:
  ArrayOrder(const Banner& banner, const Dims& shape);

  int64_t count() const { return count_; }

  // Appends the indices of the next value, from 0. Throws if there is none.
  void append_next(std::vector<int64_t>& indices);

 private:
  Dims shape_;
  std::optional<int> first_diagonal_;  // Of a triangle: how far it starts below the main one.
  int64_t count_ = 1;
  int64_t taken_ = 0;
  Dims next_;
};

// The banner of a coordinate file, a tensor's unless the rank is 2, and the line of sizes.
std::string matrix_market_header(const Banner& banner, const Dims& shape, int64_t entry_count);

// Appends one number of the entry that mirrors another: its real part at `place` 0, or its
// imaginary part at 1. A sign is changed in the text, so no digit is lost.
void append_mirrored(const Banner& banner, std::string_view number, int place, std::string& out);

// Drops a leading plus, which SciPy refuses, and turns Fortran's 1D3, which it reads as 1, into
// 1e3.
void spell_plainly(std::string& numbers);

// A decimal number, an infinity or a NaN.
bool is_number(std::string_view field);

}  // namespace restride::io
