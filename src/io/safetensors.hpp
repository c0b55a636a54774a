// The .safetensors format: a length, a JSON header, and the tensors' bytes without gaps.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "restride/tensor.hpp"

namespace restride::io {

struct CheckpointEntry {
  std::string name;
  std::string dtype;           // The format's name for it, such as "BF16".
  std::vector<int64_t> shape;  // Smaller than Dims, and a checkpoint may have very many.
  int64_t begin = 0;           // In bytes from the end of the header.
  int64_t end = 0;
};

// Refers to the bytes that it was read from.
struct Checkpoint {
  std::vector<CheckpointEntry> entries;  // In the order of their bytes.
  std::string_view metadata;             // JSON as it was written, or empty.
  std::string_view data;
};

Checkpoint read_safetensors(std::string_view file);

// All that comes before the data: a multiple of 64 bytes.
std::string safetensors_header(const std::vector<CheckpointEntry>& entries,
                               std::string_view metadata);

std::string_view safetensors_dtype(DType dtype);
// Throws if the dtype is packed or unknown.
DType parse_safetensors_dtype(std::string_view name);

// The size of an element in bits, or 0 if the dtype is unknown.
int safetensors_bits(std::string_view dtype);

}  // namespace restride::io
