// A file of steps. Each line is an op's command without `restride` and the files.
#pragma once

#include <string>
#include <vector>

#include "io/bytes.hpp"
#include "transform.hpp"

namespace restride::cli {

// `name` is for messages.
std::vector<Transform> read_steps(const io::ReadBytes& read, const std::string& name);

}  // namespace restride::cli
