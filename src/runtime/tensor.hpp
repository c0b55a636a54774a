// Ways of making tensors that only the library needs.
#pragma once

#include "restride/tensor.hpp"

namespace restride {

inline Address moved_on(Address address, int64_t bytes) {
  return {address.handle, address.offset + bytes};
}

Tensor allocate_tensor(const TensorSpec& contiguous, void* stream);

// The memory of x seen another way, starting `offset` bytes from its first element.
Tensor view_of(const Tensor& x, const Dims& shape, const Dims& byte_strides, int64_t offset = 0);

}  // namespace restride
