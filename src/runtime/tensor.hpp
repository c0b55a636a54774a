// Ways of making tensors that only the library needs.
#pragma once

#include "restride/tensor.hpp"

namespace restride {

inline Address moved_on(Address address, int64_t bytes) {
  return {address.handle, address.offset + bytes};
}

Tensor allocate_tensor(const TensorSpec& contiguous, void* stream);

}  // namespace restride
