// Follows a chain's steps by changing only strides.
#pragma once

#include <optional>
#include <span>

#include "restride/tensor.hpp"
#include "steps/chain.hpp"

namespace restride {

// Another way to see a tensor's memory, which starts `offset` bytes from its first element.
struct View {
  Dims shape;
  Dims byte_strides;
  int64_t offset = 0;
};

// The result of the last node, if the nodes form one line from the input and no data has to move.
std::optional<View> find_view(std::span<const Node> nodes, const TensorSpec& input);

}  // namespace restride
