// Refuses a number that its new dtype cannot hold, where Convert would give an infinity, saturate,
// or turn a NaN into 0.
#pragma once

#include <span>
#include <vector>

#include "runtime/prepared_pass.hpp"
#include "steps/chain.hpp"

namespace restride::cli {

// Integers of 8 and 16 bits hold pixels, samples and quantised numbers, and those are meant to
// clip. So a result of such a type saturates if it is scaled. In an array, floats do so in any
// case.
enum class Saturates { Scaled, ScaledOrFloats };

// The elements that a copy with a conversion reads. Its scales are constants.
void check_overflow(const BoxCopy& copy, const PassArgs& reads, Saturates saturates);

// The constants that a value has been padded with, or at least the extremes among them.
using Fills = std::vector<double>;

// The constants that the chain pads with and perhaps converts afterwards, which no copy reads.
// Takes the fills of its first inputs, and returns those of its results.
std::vector<Fills> check_fills_overflow(const Chain& chain, Saturates saturates,
                                        std::span<const Fills> inputs = {});

}  // namespace restride::cli
