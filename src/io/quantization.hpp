// Finds a checkpoint's quantised weights, whose numbers mean nothing without a scale, by their
// names and dtypes.
#pragma once

#include <vector>

#include "io/safetensors.hpp"

namespace restride::io {

struct QuantizedWeight {
  const CheckpointEntry* weight;
  std::vector<const CheckpointEntry*> scales;  // At least one, and the largest first.
  std::vector<const CheckpointEntry*> others;  // Zero points, the order of groups, and such.

  // Whether its elements are not packed, and each means the same wherever it stands.
  bool is_scaled_as_a_whole() const;
};

// The tensors may be those of several shards. The result points to them.
std::vector<QuantizedWeight> find_quantized_weights(std::vector<const CheckpointEntry*> tensors);

}  // namespace restride::io
