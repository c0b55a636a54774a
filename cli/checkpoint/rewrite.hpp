// Takes a checkpoint's tensors through the lines. It reads no weight and writes nothing.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "checkpoint/quantized.hpp"

namespace restride::cli {

// The names that tensors had when they were dropped, and what they held.
using Dropped = std::vector<std::pair<std::string, const Content*>>;

Dropped rewrite(const std::vector<Transform>& lines, const Quantization& quantization,
                Contents& contents, Model& model);

}  // namespace restride::cli
