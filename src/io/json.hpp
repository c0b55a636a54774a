#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace restride::io {

using Json = nlohmann::json;

// A whole file of up to 100 MB, nested up to 16 deep. Refuses a name that appears twice in an
// object. `what` is for messages: "the index".
Json parse_json(std::string_view json, std::string_view what);

}  // namespace restride::io
