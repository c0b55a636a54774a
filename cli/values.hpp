// The values of flags, from their text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ops/table.hpp"
#include "restride/arguments.hpp"
#include "restride/dims.hpp"
#include "restride/dtype.hpp"
#include "steps/chain.hpp"

namespace restride::cli {

int64_t parse_whole(std::string_view digits);

std::vector<std::string> split_at_commas(std::string_view list);

// "9,-1", with or without brackets around it. An empty text is rank 0.
std::vector<int64_t> parse_wholes(std::string_view list);
Dims parse_dims(std::string_view list);

// The same, but one size needs a comma or brackets: alone, it means all axes in other ops.
std::vector<int64_t> parse_block(std::string_view list, const Parameter& parameter);

// "9,4": what parse_dims reads.
std::string comma_separated(const Dims& dims);

// A whole number from 1 up.
int parse_count(std::string_view digits);

// "5GB" or "512MiB". A bare number is bytes.
int64_t parse_byte_count(const std::string& word);

// "0.5,1/255": numbers or fractions.
std::vector<double> parse_reals(std::string_view list);

// Any name that `info` prints: "bfloat16", a checkpoint's "BF16", or a descriptor such as ">i2".
DType parse_any_dtype(std::string_view name);

// "p=16". The result refers to the word.
NamedSize parse_axis_size(std::string_view word);

// "1,2,0,0" or "(1, 2), (0, 0)": before and after, for each axis.
MarginList parse_margins(std::string_view list);

// A whole number stays exact. Anything else is a number or a fraction, or a list of them.
Scalar parse_scalar(const std::string& word);

}  // namespace restride::cli
