// Refuses a number that its new dtype cannot hold, where Convert would give an infinity, saturate,
// or turn a NaN into 0.
#pragma once

#include "plan/pass.hpp"
#include "restride/tensor.hpp"
#include "steps/chain.hpp"

namespace restride::cli {

// Integers of 8 and 16 bits hold pixels, samples and quantised numbers, and those are meant to
// clip. So a result of such a type saturates if it is scaled. In an array, floats do so in any
// case.
enum class Saturates { Scaled, ScaledOrFloats };

// The elements that a copy with a conversion reads from `source`.
void check_overflow(const BoxCopy& copy, const Tensor& source, Saturates saturates);

// The constants that the chain pads with and perhaps converts afterwards, which no copy reads.
void check_margins_overflow(const Chain& chain, Saturates saturates);

}  // namespace restride::cli
