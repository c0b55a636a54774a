// Follows a chain's steps by changing only strides.
#pragma once

#include <optional>

#include "restride/tensor.hpp"
#include "steps/chain.hpp"

namespace restride {

// Another way to see a tensor's memory, which starts `offset` bytes from its first element.
struct View {
  // It starts from the whole tensor's strides, and has no shape yet.
  explicit View(const TensorSpec& whole) : byte_strides(whole.byte_strides()) {}

  Dims shape;
  Dims byte_strides;
  int64_t offset = 0;
};

// A node's result as a view of the input that it comes from, if no data has to move.
std::optional<View> find_view(const Chain& chain, int id, const TensorSpec& input);

}  // namespace restride
