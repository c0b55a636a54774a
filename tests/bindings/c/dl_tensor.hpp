// The C++ library's tensors as the C interface takes them, and back.
#pragma once

#include <memory>
#include <string>

#include "restride/restride.h"
#include "support/helpers.hpp"

#define EXPECT_OK(call) EXPECT_EQ(restride::test::message_of(call), "(no error)")
#define EXPECT_FAILS(call, words) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, restride::test::message_of(call))

namespace restride::test {

inline std::string message_of(restride_status status) {
  if (status == RESTRIDE_OK) return "(no error)";
  return status == RESTRIDE_ERROR ? restride_last_error() : "(another status)";
}

// A DLTensor over a tensor of integers or floats, which it keeps alive.
class Dl : public DLTensor {
 public:
  explicit Dl(const Tensor& x) : DLTensor{}, tensor(x), shape_(x.shape()) {
    const DType type = x.dtype();
    for (const int64_t stride : x.byte_strides()) strides_.push_back(stride / type.size);
    data = x.address().pointer();
    device = {kDLCPU, 0};
    ndim = x.rank();
    dtype = {static_cast<uint8_t>(type.kind == DType::Kind::Float ? kDLFloat : kDLInt),
             static_cast<uint8_t>(8 * type.size), 1};
    shape = shape_.begin();
    strides = strides_.begin();
  }
  Dl(const Dl&) = delete;
  Dl& operator=(const Dl&) = delete;

  Tensor tensor;

 private:
  Dims shape_;
  Dims strides_;
};

inline Dims dims_of(const int64_t* values, int count) {
  return std::vector<int64_t>(values, values + count);
}

inline Tensor int32_tensor(const DLTensor& x) {
  auto* first = reinterpret_cast<int32_t*>(static_cast<std::byte*>(x.data) + x.byte_offset);
  return Tensor::borrow(first, dims_of(x.shape, x.ndim), dims_of(x.strides, x.ndim));
}

struct DestroyPlan {
  void operator()(restride_plan* plan) const { restride_plan_destroy(plan); }
};
using OwnedPlan = std::unique_ptr<restride_plan, DestroyPlan>;

}  // namespace restride::test
