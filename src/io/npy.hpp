// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <string>
#include <string_view>

#include "restride/tensor.hpp"

namespace restride::io {

struct NpyArray {
  std::string descriptor;  // NumPy's name for the dtype, such as "<f4".
  Tensor tensor;           // Borrows the file's bytes.
};

NpyArray read_npy(std::string_view file);

// All that comes before the elements of a C-contiguous array: a multiple of 64 bytes.
std::string npy_header(std::string_view descriptor, const Dims& shape);

// Opaque and named by the descriptor, unless that is a type of restride's in this machine's byte
// order.
DType npy_dtype(std::string_view descriptor);
std::string npy_descriptor(DType dtype);

}  // namespace restride::io
