// The JSON in a .safetensors header, apart from what it means.
#pragma once

#include <string>
#include <string_view>

#include "io/safetensors.hpp"

namespace restride::io {

// Fills in `entries`, in the header's order and unchecked, and `metadata`.
Checkpoint parse_safetensors_json(std::string_view json);

// One metadata with all the names of these, which a header had. The first to have a name gives its
// value.
std::string merged_metadata(const std::vector<std::string>& all);

// Refuses what is not UTF-8.
std::string json_string(std::string_view value);

}  // namespace restride::io
