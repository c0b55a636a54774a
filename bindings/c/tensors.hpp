// DLTensor as the core's tensor, and back. `name` is the argument's, for errors.
#pragma once

#include <vector>

#include "dlpack_type.hpp"
#include "restride/restride.h"
#include "restride/tensor.hpp"
#include "status.hpp"

namespace restride::c {

inline bindings::DlpackType to_type(DLDataType dtype) {
  return {dtype.code, dtype.bits, dtype.lanes};
}

TensorSpec to_spec(const DLTensor* tensor, const char* name);
Tensor to_tensor(const DLTensor* tensor, const char* name);

// Either of those for an array.
template <class T>
std::vector<T> read_each(T (*read)(const DLTensor*, const char*), const DLTensor* xs, int count) {
  std::vector<T> all;
  for (const DLTensor& x : to_span(xs, count, "xs")) {
    all.push_back(in_call([&] { return text("input {}", all.size()); },
                          [&] { return read(&x, "the tensor"); }));
  }
  return all;
}

// Describes `spec`, with no data, on the device of `like` and in its dtype unless that changed.
void describe(const TensorSpec& spec, DLTensor like, restride_view& view);

void store(const Dims& dims, restride_shape& shape);

}  // namespace restride::c
