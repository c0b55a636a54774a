// Checks a caller's Convert, and puts it in the form that a plan holds.
#pragma once

#include "restride/copy_plan.hpp"
#include "restride/options.hpp"

namespace restride {

struct CheckedConvert {
  std::optional<Conversion> conversion;  // None if no element would change.
  int scale_axis = -1;                   // The input axis that indexes scale and bias, or -1.
};

CheckedConvert check_convert(const Convert& convert, const TensorSpec& input);

}  // namespace restride
