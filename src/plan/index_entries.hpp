// The scalar definition of an IndexPlan.
#pragma once

#include <cstddef>

#include "restride/index_plan.hpp"

namespace restride {

// Rewrites the entries [begin, end) in host memory. Returns the first that is out of range, or -1.
int64_t rewrite_entries(const IndexPlan& plan, const std::byte* src, std::byte* dst, int64_t begin,
                        int64_t end);

}  // namespace restride
