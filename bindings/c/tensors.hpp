// DLTensor as the core's tensor, and back. `name` is the argument's, for errors.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "dlpack_type.hpp"
#include "restride/restride.h"
#include "restride/tensor.hpp"
#include "runtime/plan_cache.hpp"
#include "status.hpp"

namespace restride::c {

inline DType to_dtype(DLDataType dtype) {
  return bindings::from_dlpack({dtype.code, dtype.bits, dtype.lanes});
}

TensorSpec to_spec(const DLTensor& x, std::string_view name);
Address address_of(const DLTensor& x, const TensorSpec& spec, std::string_view name);
Tensor to_tensor(const DLTensor& x, std::string_view name);

// On a small tensor, making a TensorSpec would cost more than the move. These two do without.
bool is_as_planned(const DLTensor& x, const TensorSpec& spec);
void add_spec_to(PlanKey& key, const DLTensor& x);

// One tensor, or an array of them.
struct DlTensors {
  DlTensors(const DLTensor* one, std::string_view its_name = "x") : first(one), name(its_name) {}
  DlTensors(const DLTensor* array, int length, std::string_view its_name = "xs")
      : first(array), count(length), name(its_name) {}

  template <class Visit>
  void for_each(const Visit& visit) const {
    if (!count) return visit(required(first, name), name);
    for (const DLTensor& x : to_span(first, *count, name)) {
      in_call([&] { return text("{}[{}]", name, &x - first); }, [&] { visit(x, "the tensor"); });
    }
  }

  template <class T>
  std::vector<T> as(T (*read)(const DLTensor&, std::string_view)) const {
    std::vector<T> all;
    for_each(
        [&](const DLTensor& x, std::string_view its_name) { all.push_back(read(x, its_name)); });
    return all;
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
