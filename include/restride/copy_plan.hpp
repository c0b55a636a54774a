#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "restride/dtype.hpp"

namespace restride {

/// Each of `extent` steps moves on by so many bytes in the source and in the destination, and by
/// so many places in a conversion's scale and bias.
struct Loop {
  int64_t extent = 1;
  int64_t src_stride = 0;
  int64_t dst_stride = 0;
  int64_t scale_stride = 0;
  int64_t table_stride = 0;  ///< Always 0 in the plan that a kernel receives.
};

/// Each element becomes `float32(x) * scale[i] + bias[i]` as `to`, with the multiplication and
/// the addition rounded separately. Without scale and bias it is only cast. A Convert that needs
/// other arithmetic is offered to no kernel of a table.
struct Conversion {
  DType from;
  DType to;
  /// Both empty, or of equal length. If the caller gave only one, the other holds values that
  /// change no bit: 1 or -0.
  std::vector<float> scale;
  std::vector<float> bias;
  /// i for the first element.
  int64_t first_index = 0;
};

/// One strided copy, as a kernel receives it: never empty, with no unit loop and no two loops that
/// could merge. Destination strides are positive and fall from the first loop to the last.
struct CopyPlan {
  /// The size of a source element. Unless there is a conversion, the innermost run that is
  /// contiguous on both sides is folded into it: an RGB pixel is one element of 3 bytes.
  int64_t element_bytes = 1;
  std::vector<Loop> loops;
  /// Where the copy starts, in bytes from each tensor's first element.
  int64_t src_offset = 0;
  int64_t dst_offset = 0;
  std::optional<Conversion> conversion;
  /// If not empty, the source is this one element and all source strides are 0.
  std::vector<std::byte> fill;
  int64_t table_offset = 0;  ///< Always 0 in the plan that a kernel receives.
};

RESTRIDE_API std::string to_string(const CopyPlan& plan);

}  // namespace restride
