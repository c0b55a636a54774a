#include "tensors.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/arithmetic.hpp"
#include "restride/device.hpp"

namespace restride::c {
namespace {

static_assert(RESTRIDE_MAX_RANK == kMaxRank);

// Read as an integer: the caller's DLPack may know devices that our enum cannot hold.
int32_t type_of(const DLDevice& device) {
  int32_t type = 0;
  static_assert(sizeof(type) == sizeof(device.device_type));
  std::memcpy(&type, &device.device_type, sizeof(type));
  return type;
}

const Device& to_device(const DLDevice& device, std::string_view name) {
  const int32_t type = type_of(device);
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost) return host();
  if (type == kDLCUDA || type == kDLCUDAManaged) {
    return find_device(text("cuda:{}", device.device_id));
  }
  fail("{} is on DLPack device type {}, which has no back end", name, type);
}

std::span<const int64_t> shape_of(const DLTensor& x) {
  if (x.ndim > kMaxRank) fail("the rank exceeds the limit of 32 axes");
  return to_span(x.shape, x.ndim, "a tensor's shape");
}

}  // namespace

TensorSpec to_spec(const DLTensor& x, std::string_view name) {
  const DType dtype = to_dtype(x.dtype);
  const Dims shape = shape_of(x);
  const Device& device = to_device(x.device, name);
  if (x.strides == nullptr) return {dtype, shape, device};
  return {dtype, shape, bindings::byte_strides(std::span(x.strides, x.ndim), dtype), device};
}

Address address_of(const DLTensor& x, const TensorSpec& spec, std::string_view name) {
  if (x.data == nullptr && spec.element_count() > 0) fail("the data of {} is NULL", name);
  if (x.byte_offset > static_cast<uint64_t>(INT64_MAX - spec.span_end())) {
    fail("the byte offset of {} is negative or huge", name);
  }
  return {x.data, static_cast<int64_t>(x.byte_offset)};
}

Tensor to_tensor(const DLTensor& x, std::string_view name) {
  const TensorSpec spec = to_spec(x, name);
  return {spec, address_of(x, spec, name)};
}

bool is_as_planned(const DLTensor& x, const TensorSpec& spec) {
  if (std::ssize(shape_of(x)) != spec.rank() || to_dtype(x.dtype) != spec.dtype()) return false;
  for (int axis = 0; axis < x.ndim; ++axis) {
    if (x.shape[axis] != spec.shape()[axis]) return false;
    if (x.strides == nullptr || x.shape[axis] == 1 || spec.element_count() == 0) continue;
    if (!continues(spec.byte_strides()[axis], x.strides[axis], spec.dtype().size)) return false;
  }
  return (x.strides != nullptr || spec.is_contiguous()) &&
         &to_device(x.device, "a tensor") == &spec.device();
}

void add_spec_to(PlanKey& key, const DLTensor& x) {
  const auto rank = std::ssize(shape_of(x));
  key.add(type_of(x.device), x.device.device_id, std::bit_cast<uint32_t>(x.dtype), rank,
          x.strides != nullptr);
  for (int axis = 0; axis < rank; ++axis) key.add(x.shape[axis]);
  for (int axis = 0; axis < rank && x.strides != nullptr; ++axis) key.add(x.strides[axis]);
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
