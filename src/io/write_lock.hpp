#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/descriptor.hpp"
#include "io/temporary_path.hpp"

namespace restride::io {

// While one lives, no other run can get one for the same path. It locks a file of its own beside
// that path, since the output may not exist yet, and the caller may hold a lock on it.
class WriteLock {
 public:
  // Throws at once if it is taken. `name` is for messages.
  WriteLock(const std::string& target, std::string_view name);

 private:
  Descriptor file_;
  std::optional<TemporaryPath> path_;  // Removed while it is still locked.
};

}  // namespace restride::io
