/// Small types that ops take as arguments.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace restride {

struct AxisSize {
  std::string name;
  int64_t size;
};

/// The sizes of a pattern's axes: `{{"p", 16}, {"q", 16}}`.
using Sizes = std::vector<AxisSize>;

/// Paddings or crops: `{before, after}` for each spatial axis.
using Margins = std::vector<std::array<int64_t, 2>>;

/// One element's value: a number, or for any dtype its bytes. The number 0 suits every dtype.
using Scalar = std::variant<int64_t, uint64_t, double, std::vector<std::byte>>;

}  // namespace restride
