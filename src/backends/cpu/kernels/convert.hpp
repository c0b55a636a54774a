// The stages that convert a tile whose layout suits them. route.cpp brings others into such a
// layout.
#pragma once

#include "backends/cpu/stage.hpp"
#include "plan/pass.hpp"

namespace restride::cpu {

inline constexpr std::string_view kConvertKernel = "cpu.convert";

// Adds the one stage that converts between rows and pixels of bytes, if the loops are such.
bool add_pixel_conversion(const BoxCopy& box, const Loops& all, const Simd* simd, Place from,
                          Place to, Stages& stages);

// How many elements lie end to end on both sides, in the same order.
int64_t row_length(const Loops& loops, int64_t src_bytes, int64_t dst_bytes);

// Adds the stages for loops with rows of kConvertStep elements, or that are dense in scratch memory
// on both sides. Returns where they end: at `to`, or without that in scratch memory.
Place add_row_conversion(const BoxCopy& box, Loops loops, const Simd* simd, Place from,
                         std::optional<Place> to, Stages& stages);

// The part of scratch memory that a stage which reads `from` writes.
inline Place other_than(Place from) { return from == kFirst ? kSecond : kFirst; }

}  // namespace restride::cpu
