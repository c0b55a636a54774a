// Cuts a block's boxes into strips, whose sources fit a buffer.
#pragma once

#include <functional>
#include <span>

#include "io/runs.hpp"
#include "plan/pass.hpp"

namespace restride::io {

// No strip's source has more than `max_bytes`, unless a single element does, and neither do its
// scales as constants. One that looks up rows may have up to `max_reach` more. Each reads from the
// start of a buffer that holds its runs.
using TakeStrip = std::function<void(BoxCopy strip, const Runs& source)>;
void cut_into_strips(const BoxCopy& box, std::span<const int64_t> table, int64_t max_bytes,
                     int64_t max_reach, const TakeStrip& take);

// What the scales that a box takes from tensors will need as constants.
int64_t operand_bytes(const BoxCopy& box);

}  // namespace restride::io
