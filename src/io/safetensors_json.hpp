// The JSON in a .safetensors header, apart from what it means.
#pragma once

#include <string>
#include <string_view>

#include "io/safetensors.hpp"

namespace restride::io {

// Fills in `entries`, in the header's order and unchecked, and `metadata`.
Checkpoint parse_safetensors_json(std::string_view json);

// Valid UTF-8 as a JSON string.
std::string json_string(const std::string& value);

}  // namespace restride::io
