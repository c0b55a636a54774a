#pragma once

#include <cstdint>

namespace restride::test {

// How often this thread has called operator new.
int64_t allocations_on_this_thread();

}  // namespace restride::test
