// Finds a checkpoint's quantised weights, whose numbers mean nothing without a scale, by their
// names and dtypes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "io/safetensors.hpp"

namespace restride::io {

struct QuantizedWeight {
  const CheckpointEntry* weight;
  std::vector<const CheckpointEntry*> scales;  // At least one, and the largest first.
  std::vector<const CheckpointEntry*> others;  // Zero points, the order of groups, and such.
};

// What the names of a weight's parameters start with, if its own has a usual ending: "m." for
// "m.qweight", and "m.up_" for "m.up_blocks".
std::optional<std::string_view> stem_of(std::string_view name);

bool is_wide_float(std::string_view dtype);
// Whether the dtype is a narrow float, or an integer that may hold packed numbers.
bool may_be_quantized(std::string_view dtype);

// The tensors may be those of several shards. The result points to them.
std::vector<QuantizedWeight> find_quantized_weights(std::vector<const CheckpointEntry*> tensors);

}  // namespace restride::io
