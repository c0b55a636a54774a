#pragma once

#include <cstdint>
#include <memory>

namespace restride {

// Uninitialised memory, aligned to 64 bytes. Throws OutOfMemory if there is not enough.
std::shared_ptr<void> allocate_host(int64_t bytes);

}  // namespace restride
