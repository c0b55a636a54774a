// Whole buffers on any device.
#pragma once

#include <cstddef>
#include <vector>

#include "restride/tensor.hpp"
#include "support/placement.hpp"

namespace restride::test {

using Bytes = std::vector<std::byte>;

Bytes random_bytes(Random& random, int64_t count);

// Puts the placement's whole buffer on the device and returns a view of its elements. On the host
// the buffer touches a page that faults: at its end if nothing trails, and otherwise at its start.
Tensor upload(const Bytes& buffer, const Placement& placement, DType dtype, const Device& device,
              void* stream = nullptr);

// The whole buffer that `view` lies in, gaps too.
Bytes download(const Tensor& view, const Placement& placement, void* stream = nullptr);

}  // namespace restride::test
