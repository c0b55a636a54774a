#include "buffer.hpp"

#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dlpack_type.hpp"
#include "gil.hpp"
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
  bool is_copy = false;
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
  return {Tensor(spec, address, std::make_shared<nb::ndarray<nb::ro>>(array), access), type};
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

Buffer from_capsule(const nb::capsule& capsule, bool is_out) {
  // A capsule without a version cannot say that it is read-only, so only `out` is taken not to be.
  uint64_t flags = is_out ? 0 : kIsReadOnly;
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    flags = static_cast<const VersionedHeader*>(capsule.data())->flags;
  }
  Buffer buffer = hold(nb::cast<nb::ndarray<nb::ro>>(capsule, false),
                       (flags & kIsReadOnly) != 0 ? Access::ReadOnly : Access::ReadWrite);
  buffer.is_copy = (flags & kIsCopied) != 0;
  return buffer;
}

template <class... Traits>
nb::object export_as(const Buffer& buffer, nb::handle owner, int device_id) {
  const Tensor& tensor = buffer.tensor;
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  Dims strides = tensor.byte_strides();
  for (int64_t& stride : strides) stride /= tensor.dtype().size;
  const DlpackType type = buffer.dlpack_type.value();
  return nb::cast(nb::ndarray<nb::array_api, Traits...>(tensor.address().pointer(), shape.size(),
                                                        shape.data(), owner, strides.begin(),
                                                        {type.code, type.bits, type.lanes},
                                                        nb::device::cpu::value, device_id),
                  nb::rv_policy::reference);
}

nb::object to_producer(nb::pointer_and_handle<Buffer> self, int device_id) {
  const bool writable = self.p->tensor.access() == Access::ReadWrite;
  return writable ? export_as<>(*self.p, self.h, device_id)
                  : export_as<nb::ro>(*self.p, self.h, device_id);
}

nb::object span_of(const Buffer& buffer) {
  const auto first = reinterpret_cast<intptr_t>(buffer.tensor.address().pointer());
  const TensorSpec& spec = buffer.tensor.spec();
  return nb::handle(&PyRange_Type)(first + spec.span_begin(), first + spec.span_end());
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
  const HeldGil held;
  const nb::tuple shape = to_tuple(spec.shape());
  const nb::str dtype = to_str(to_string(spec.dtype()));
  const auto start = nb::cast<uintptr_t>(or_sleep_at_exit([&] { return allocate(shape, dtype); }));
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
  nb::class_<Buffer>(module, "Buffer", nb::is_weak_referenceable())
      .def("__init__", describe_memory)
      .def_static("from_capsule", from_capsule)
      .def("to_producer", to_producer)
      .def_prop_ro(
          "pointer",
          [](const Buffer& b) { return reinterpret_cast<uintptr_t>(b.tensor.address().pointer()); })
      .def_prop_ro("itemsize", [](const Buffer& b) { return b.tensor.dtype().size; })
      .def_prop_ro("shape", [](const Buffer& b) { return to_tuple(b.tensor.shape()); })
      .def_prop_ro("strides", [](const Buffer& b) { return to_tuple(b.tensor.byte_strides()); })
      .def_prop_ro("span", span_of)
      .def_ro("is_copy", &Buffer::is_copy);
  module.def("call_buffer", call_buffer, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg());
}

}  // namespace restride::python
