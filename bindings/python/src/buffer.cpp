#include "buffer.hpp"

#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dlpack_type.hpp"
#include "ops.hpp"
#include "restride/device.hpp"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace restride::python {
namespace {

using bindings::DlpackType;

struct Buffer {
  Tensor tensor;
  std::optional<DlpackType> dlpack_type = {};  // Known if it came through DLPack.
};

void* to_pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

void describe_memory(Buffer* self, uintptr_t pointer, nb::handle dtype, nb::handle shape,
                     nb::handle strides, int64_t stride_unit, nb::handle device) {
  const std::string_view device_name = to_text(device, "device");
  const TensorSpec spec(
      to_dtype(dtype), to_dims(shape, "shape"),
      bindings::byte_strides(to_dims(strides, "strides"), DType::opaque(stride_unit)),
      device_name == "cpu" ? host() : find_device(device_name));
  new (self) Buffer{Tensor::borrow(to_pointer(pointer), spec)};
}

template <class Array>
Buffer hold(const Array& array, Access access) {
  if (array.device_type() != nb::device::cpu::value) {
    fail("DLPack device type {} is not the CPU; GPU tensors must be PyTorch's or CuPy's",
         array.device_type());
  }
  const DlpackType type{array.dtype().code, array.dtype().bits, array.dtype().lanes};
  const DType dtype = bindings::from_dlpack(type);
  const TensorSpec spec(dtype, std::span(array.shape_ptr(), array.ndim()),
                        bindings::byte_strides(std::span(array.stride_ptr(), array.ndim()), dtype));
  const Address address{const_cast<void*>(static_cast<const void*>(array.data())), 0};
  return {Tensor(spec, address, std::make_shared<Array>(array), access), type};
}

Buffer from_capsule(const nb::capsule& capsule) {
  if (nb::ndarray<> array; nb::try_cast(capsule, array, false)) {
    return hold(array, Access::ReadWrite);
  }
  return hold(nb::cast<nb::ndarray<nb::ro>>(capsule, false), Access::ReadOnly);
}

template <class... Traits>
nb::object export_as(const Buffer& buffer, nb::handle owner) {
  const Tensor& tensor = buffer.tensor;
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  Dims strides = tensor.byte_strides();
  for (int64_t& stride : strides) stride /= tensor.dtype().size;
  const DlpackType type = buffer.dlpack_type.value();
  return nb::cast(nb::ndarray<nb::array_api, Traits...>(tensor.address().pointer(), shape.size(),
                                                        shape.data(), owner, strides.begin(),
                                                        {type.code, type.bits, type.lanes}),
                  nb::rv_policy::reference);
}

nb::object to_producer(nb::pointer_and_handle<Buffer> self) {
  const bool writable = self.p->tensor.access() == Access::ReadWrite;
  return writable ? export_as<>(*self.p, self.h) : export_as<nb::ro>(*self.p, self.h);
}

// The faults of a fresh output's small pages can cost more than the move, and PyTorch's allocator
// does not ask for huge ones.
void ask_for_huge_pages([[maybe_unused]] uintptr_t start, [[maybe_unused]] int64_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < (int64_t{4} << 20)) return;
  static const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const uintptr_t first_page = (start + page - 1) / page * page;
  madvise(to_pointer(first_page), (start + bytes - first_page) / page * page, MADV_HUGEPAGE);
#endif
}

// `allocate(shape, dtype)` returns the address of memory that it keeps alive.
Tensor allocate_through(nb::handle allocate, const TensorSpec& spec) {
  const nb::gil_scoped_acquire held;
  const auto start =
      nb::cast<uintptr_t>(allocate(to_tuple(spec.shape()), to_str(to_string(spec.dtype()))));
  if (&spec.device() == &host()) ask_for_huge_pages(start, spec.byte_count());
  return Tensor::borrow(to_pointer(start), spec);
}

nb::object call_buffer(nb::handle op, const Buffer& x, nb::tuple arguments, const Buffer* out,
                       nb::handle convert, nb::handle copy, nb::handle allocate, uintptr_t stream) {
  Options options{.convert = to_convert(convert),
                  .copy = to_optional_bool(copy, "copy"),
                  .stream = to_pointer(stream)};
  if (out != nullptr) options.out = out->tensor;
  if (!allocate.is_none()) {
    options.allocate = [allocate](const TensorSpec& s) { return allocate_through(allocate, s); };
  }
  Call call{x.tensor, std::move(arguments), options};
  Buffer result{run_op(op, call)};
  if (x.dlpack_type) {
    result.dlpack_type = bindings::result_type(result.tensor.dtype(), *x.dlpack_type);
  }
  return nb::make_tuple(result, call.dense_shape ? to_tuple(*call.dense_shape) : nb::none());
}

}  // namespace

void bind_buffer(nb::module_& module) {
  nb::class_<Buffer>(module, "Buffer")
      .def("__init__", describe_memory)
      .def_static("from_capsule", from_capsule)
      .def("to_producer", to_producer)
      .def_prop_ro(
          "pointer",
          [](const Buffer& b) { return reinterpret_cast<uintptr_t>(b.tensor.address().pointer()); })
      .def_prop_ro("itemsize", [](const Buffer& b) { return b.tensor.dtype().size; })
      .def_prop_ro("shape", [](const Buffer& b) { return to_tuple(b.tensor.shape()); })
      .def_prop_ro("strides", [](const Buffer& b) { return to_tuple(b.tensor.byte_strides()); })
      .def_prop_ro("contiguous", [](const Buffer& b) { return b.tensor.spec().is_contiguous(); });
  module.def("call_buffer", call_buffer, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg());
}

}  // namespace restride::python
