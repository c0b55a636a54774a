// DLTensor as the core's tensor, and back. `name` is the argument's, for errors.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "dlpack_type.hpp"
#include "restride/restride.h"
#include "restride/tensor.hpp"
#include "status.hpp"

namespace restride::c {

inline DType to_dtype(DLDataType dtype) {
  return bindings::from_dlpack({dtype.code, dtype.bits, dtype.lanes});
}

TensorSpec to_spec(const DLTensor* tensor, std::string_view name);
Tensor to_tensor(const DLTensor* tensor, std::string_view name);

// One tensor, or an array of them.
struct DlTensors {
  DlTensors(const DLTensor* one, std::string_view its_name = "x") : first(one), name(its_name) {}
  DlTensors(const DLTensor* array, int length, std::string_view its_name = "xs")
      : first(array), count(length), name(its_name) {}

  // T is Tensor or TensorSpec.
  template <class T>
  void add_to(std::vector<T>& all) const {
    const auto read = [](const DLTensor* tensor, std::string_view as) {
      if constexpr (std::is_same_v<T, Tensor>) {
        return to_tensor(tensor, as);
      } else {
        return to_spec(tensor, as);
      }
    };
    if (!count) return all.push_back(read(first, name));
    for (const DLTensor& x : to_span(first, *count, name)) {
      all.push_back(in_call([&] { return text("{}[{}]", name, &x - first); },
                            [&] { return read(&x, "the tensor"); }));
    }
  }

  const DLTensor* first;
  std::optional<int> count;  // For an array.
  std::string_view name;
};

// Describes a tensor on the device of `like`, and in its dtype unless that changed.
void describe(const TensorSpec& spec, const DLTensor& like, restride_view& view);
void describe(const Tensor& x, const DLTensor& like, restride_view& view);

void store(const Dims& dims, restride_shape& shape);

}  // namespace restride::c
