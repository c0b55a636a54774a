// Exchanges tensors with the other users of a shared context, without leaving the GPU.
// Their textures hold the elements in order, row by row: RGBA32F for float32, else RGBA32UI.
// Both functions make their own ContextLock.
#pragma once

#include "backends/gles/texture.hpp"

namespace restride::gles {

// A copy of the texture's first elements.
Tensor from_texture(const Image& image, DType dtype, const Dims& shape);

// A new texture, which the caller deletes. `x` is C-contiguous from the start of its memory.
Image to_texture(const Tensor& x);

}  // namespace restride::gles
