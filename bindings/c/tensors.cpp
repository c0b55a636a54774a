#include "tensors.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "restride/device.hpp"

namespace restride::c {
namespace {

static_assert(RESTRIDE_MAX_RANK == kMaxRank);

const Device& to_device(const DLDevice& device, std::string_view name) {
  // Read as an integer: the caller's DLPack may know devices that our enum cannot hold.
  int32_t type = 0;
  static_assert(sizeof(type) == sizeof(device.device_type));
  std::memcpy(&type, &device.device_type, sizeof(type));
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost) return host();
  if (type == kDLCUDA || type == kDLCUDAManaged) {
    return find_device(text("cuda:{}", device.device_id));
  }
  fail("{} is on DLPack device type {}, which has no back end", name, type);
}

}  // namespace

TensorSpec to_spec(const DLTensor* tensor, std::string_view name) {
  const DLTensor& t = required(tensor, name);
  const DType dtype = to_dtype(t.dtype);
  const Dims shape = to_dims(t.shape, t.ndim, "a tensor's shape");
  const Device& device = to_device(t.device, name);
  if (t.strides == nullptr) return {dtype, shape, device};
  const Dims strides = to_dims(t.strides, t.ndim, "a tensor's strides");
  return {dtype, shape, bindings::byte_strides(strides, dtype), device};
}

Tensor to_tensor(const DLTensor* tensor, std::string_view name) {
  const TensorSpec spec = to_spec(tensor, name);
  if (tensor->data == nullptr && spec.element_count() > 0) fail("the data of {} is NULL", name);
  if (tensor->byte_offset > static_cast<uint64_t>(INT64_MAX - spec.span_end())) {
    fail("the byte offset of {} is negative or huge", name);
  }
  return {spec, Address{tensor->data, static_cast<int64_t>(tensor->byte_offset)}};
}

void describe(const TensorSpec& spec, const DLTensor& like, restride_view& view) {
  const bindings::DlpackType type =
      bindings::result_type(spec.dtype(), {like.dtype.code, like.dtype.bits, like.dtype.lanes});
  for (int axis = 0; axis < spec.rank(); ++axis) {
    view.shape[axis] = spec.shape()[axis];
    view.strides[axis] = spec.byte_strides()[axis] / spec.dtype().size;
  }
  view.tensor = {.data = nullptr,
                 .device = like.device,
                 .ndim = spec.rank(),
                 .dtype = {type.code, type.bits, type.lanes},
                 .shape = view.shape,
                 .strides = view.strides,
                 .byte_offset = 0};
}

void describe(const Tensor& x, const DLTensor& like, restride_view& view) {
  describe(x.spec(), like, view);
  // DLPack's offset is unsigned, and a view may start below its input's data.
  const Address address = x.address();
  view.tensor.data = address.offset < 0 ? address.pointer() : address.handle;
  view.tensor.byte_offset = address.offset < 0 ? 0 : address.offset;
}

void store(const Dims& dims, restride_shape& shape) {
  shape.rank = dims.size();
  std::copy(dims.begin(), dims.end(), shape.sizes);
}

}  // namespace restride::c
