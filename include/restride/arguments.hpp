/// Small types that ops take as arguments.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "restride/export.hpp"

namespace restride {

struct AxisSize {
  std::string name;
  int64_t size;
};

/// The sizes of a pattern's axes: `{{"p", 16}, {"q", 16}}`.
using Sizes = std::vector<AxisSize>;

/// Paddings or crops: `{before, after}` for each axis that has them.
using Margins = std::vector<std::array<int64_t, 2>>;

/// What `pad` puts beside 1 2 3, as in NumPy.
enum class PadMode {
  Constant,   ///< v v | 1 2 3 | v v
  Edge,       ///< 1 1 | 1 2 3 | 3 3
  Reflect,    ///< 3 2 | 1 2 3 | 2 1
  Symmetric,  ///< 2 1 | 1 2 3 | 3 2
  Wrap,       ///< 2 3 | 1 2 3 | 1 2
};

/// Reads a name such as "reflect", in any letter case.
RESTRIDE_API PadMode parse_pad_mode(std::string_view name);
RESTRIDE_API std::string_view to_string(PadMode mode);

/// A scale or a zero point: one number, or a tensor of them.
template <class T>
struct NumberOr {
  NumberOr(double given) : number(given) {}
  NumberOr(const T& given) : tensor(given) {}

  double number = 0;
  std::optional<T> tensor;
};

/// One element's value: a number, or for any dtype its bytes. The number 0 suits every dtype.
/// Padding also takes a colour: a number for each index of the last axis.
using Scalar = std::variant<int64_t, uint64_t, double, std::vector<std::byte>, std::vector<double>>;

}  // namespace restride
