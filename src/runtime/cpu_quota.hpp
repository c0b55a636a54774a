#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace restride {

// How many CPUs' worth of time Linux's control groups allow this process, rounded up, as under
// `docker run --cpus`. Empty if none limits it. `root` goes before every path, for tests.
std::optional<int64_t> cpu_quota(const std::string& root = "");

}  // namespace restride
