#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "restride/dims.hpp"

namespace restride {

/// Division by a constant of 2 or more. With t the high half of `n * magic`, the quotient is
/// `(t + ((n - t) >> 1)) >> shift`.
struct Divisor {
  uint64_t magic = 0;
  uint32_t magic32 = 0;  ///< The same in 32-bit arithmetic, if the constant fits it.
  int shift = 0;
};

/// One place of a mixed-radix number. Its value, times `weight`, adds to the new index on `axis`.
struct IndexDigit {
  int64_t extent = 1;
  int axis = 0;
  int64_t weight = 1;
  Divisor divisor;  ///< By `extent`.
};

/// Axes that merge or split together. The old indices on `axes` merge into one row-major number,
/// which splits into `digits`. Both list the most significant first, and leave out unit axes.
/// The first digit needs no division, so an axis that does not change is only copied.
struct IndexGroup {
  Dims axes;
  std::vector<IndexDigit> digits;
  int bits = 64;  ///< 32, 64 or 128: the unsigned arithmetic that holds the merged number.
};

/// How an N x rank matrix of indices lies in memory. All but `rank` is in bytes.
struct IndexMatrix {
  int rank = 0;
  int64_t index_bytes = 8;  ///< 4 or 8.
  int64_t entry_stride = 0;
  int64_t axis_stride = 0;
  /// Only for the built-in kernels of the CPU: where each axis lies, if they are not evenly spaced.
  Dims columns = {};

  int64_t offset_of(int axis) const { return columns.empty() ? axis * axis_stride : columns[axis]; }
};

/// The rewriting of a sparse tensor's indices. Each new index starts as 0.
struct IndexPlan {
  int64_t entry_count = 0;
  IndexMatrix src;
  IndexMatrix dst;
  Dims shape;  ///< Each old index must lie in [0, shape[axis]), whether or not a group uses it.
  std::vector<IndexGroup> groups;
};

RESTRIDE_API std::string to_string(const IndexPlan& plan);

}  // namespace restride
