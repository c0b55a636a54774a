// The memory of any other library's array, from a DLPack capsule or an address.
#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dlpack_type.hpp"
#include "gil.hpp"
#include "library.hpp"
#include "restride/device.hpp"
#include "runtime/tensor.hpp"

namespace restride::python {
namespace {

using bindings::DlpackType;

struct Buffer {
  Tensor tensor;
  nb::object owner = nb::none();
  Place place = {};
  DlpackType dlpack_type = {};  // If it came through DLPack.
  bool is_copy = false;
  bool is_view = false;
};

const Buffer& buffer_of(nb::handle x) { return *nb::inst_ptr<Buffer>(x); }

void from_address(Buffer* self, uintptr_t address, nb::handle dtype, nb::handle shape,
                  nb::handle strides, const char* device, uintptr_t stream,
                  const nb::object& allocate) {
  const TensorSpec spec(to_dtype(dtype), to_dims(shape, "shape"), to_dims(strides, "strides"),
                        find_device(device));
  new (self) Buffer{Tensor::borrow(to_pointer(address), spec), nb::none(), {stream, allocate}};
}

Buffer hold(const nb::ndarray<nb::ro>& array, Access access) {
  if (array.device_type() != nb::device::cpu::value) {
    fail("DLPack device type {} is not the CPU; GPU tensors must be PyTorch's or CuPy's",
         array.device_type());
  }
  const DlpackType type{array.dtype().code, array.dtype().bits, array.dtype().lanes};
  const DType dtype = bindings::from_dlpack(type);
  const TensorSpec spec(dtype, std::span(array.shape_ptr(), array.ndim()),
                        bindings::byte_strides(std::span(array.stride_ptr(), array.ndim()), dtype));
  const Address address{const_cast<void*>(array.data()), 0};
  return {.tensor = Tensor(spec, address, std::make_shared<nb::ndarray<nb::ro>>(array), access),
          .dlpack_type = type};
}

// The start of DLManagedTensorVersioned, whose flags nanobind does not show.
struct VersionedHeader {
  uint32_t version[2];
  void* manager;
  void (*deleter)(void*);
  uint64_t flags;
};
constexpr uint64_t kIsReadOnly = 1;
constexpr uint64_t kIsCopied = 2;

Buffer from_capsule(const nb::capsule& capsule) {
  uint64_t flags = kIsReadOnly;  // Without a version it cannot say, and Arrow's are immutable.
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    flags = static_cast<const VersionedHeader*>(capsule.data())->flags;
  }
  Buffer buffer = hold(nb::cast<nb::ndarray<nb::ro>>(capsule, false),
                       (flags & kIsReadOnly) != 0 ? Access::ReadOnly : Access::ReadWrite);
  buffer.is_copy = (flags & kIsCopied) != 0;
  return buffer;
}

template <class... Traits>
nb::object export_as(const Buffer& buffer, nb::handle owner, DlpackType type, int device_id) {
  const Tensor& tensor = buffer.tensor;
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  Dims strides = tensor.byte_strides();
  for (int64_t& stride : strides) stride /= tensor.dtype().size;
  return nb::cast(nb::ndarray<nb::array_api, Traits...>(tensor.address().pointer(), shape.size(),
                                                        shape.data(), owner, strides.begin(),
                                                        {type.code, type.bits, type.lanes},
                                                        nb::device::cpu::value, device_id),
                  nb::rv_policy::reference);
}

nb::object to_producer(nb::pointer_and_handle<Buffer> self, int device_id) {
  const DlpackType type = bindings::result_type(self.p->tensor.dtype(), self.p->dlpack_type);
  const bool writable = self.p->tensor.access() == Access::ReadWrite;
  return writable ? export_as<>(*self.p, self.h, type, device_id)
                  : export_as<nb::ro>(*self.p, self.h, type, device_id);
}

nb::object span_of(const Buffer& buffer) {
  const auto first = reinterpret_cast<intptr_t>(buffer.tensor.address().pointer());
  const TensorSpec& spec = buffer.tensor.spec();
  return nb::handle(&PyRange_Type)(first + spec.span_begin(), first + spec.span_end());
}

class Buffers final : public Library {
  std::optional<Tensor> borrow(nb::handle x) const override {
    return nb::isinstance<Buffer>(x) ? std::optional(buffer_of(x).tensor) : std::nullopt;
  }

  nb::object view(nb::handle x, const Tensor& view) const override {
    const Buffer& base = buffer_of(x);
    return nb::cast(Buffer{view, base.owner, base.place, base.dlpack_type, false, true});
  }

  Made make(const TensorSpec& spec, nb::handle like, bool /*has_its_dtype*/) const override {
    const Buffer& model = buffer_of(like);
    const auto made = [&](const Tensor& tensor, const nb::object& owner) {
      return Made{nb::cast(Buffer{tensor, owner, model.place, model.dlpack_type}), tensor};
    };
    if (!model.place.allocate) return made(allocate_tensor(spec, nullptr), nb::none());
    const nb::object block = invoke(model.place.allocate, spec.byte_count());
    return made(Tensor::borrow(to_pointer(nb::cast<uintptr_t>(block[1])), spec), block[0]);
  }

  Place place(nb::handle x) const override { return buffer_of(x).place; }
};

constinit const Buffers kBuffers;

}  // namespace

const Library& buffers() { return kBuffers; }

void bind_buffer(nb::module_& module) {
  nb::class_<Buffer>(module, "Buffer", nb::is_weak_referenceable())
      .def("__init__", from_address)
      .def_static("from_capsule", from_capsule)
      .def("to_producer", to_producer)
      .def_prop_ro("dtype", [](const Buffer& b) { return to_str(b.tensor.dtype()); })
      .def_prop_ro("itemsize", [](const Buffer& b) { return b.tensor.dtype().size; })
      .def_prop_ro("shape", [](const Buffer& b) { return to_tuple(b.tensor.shape()); })
      .def_prop_ro("strides", [](const Buffer& b) { return to_tuple(b.tensor.byte_strides()); })
      .def_prop_ro("offset", [](const Buffer& b) { return b.tensor.address().offset; })
      .def_prop_ro("span", span_of)
      .def_ro("owner", &Buffer::owner)
      .def_ro("is_copy", &Buffer::is_copy)
      .def_ro("is_view", &Buffer::is_view);
}

}  // namespace restride::python
