// Calls on the memory of any library, which Python code describes as Buffers.
#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "call.hpp"
#include "dlpack_type.hpp"
#include "host_threads.hpp"
#include "ops/sparse.hpp"
#include "restride/device.hpp"
#include "runtime/plan_state.hpp"
#include "steps/gradient.hpp"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace restride::python {
namespace {

using bindings::DlpackType;

struct Buffer {
  Tensor tensor;
  nb::object dtype = nb::none();  // As its library has it.
  nb::object owner = nb::none();
  uintptr_t stream = 0;
  std::optional<DlpackType> dlpack_type = {};  // Known if it came through DLPack.
  bool is_copy = false;
  std::optional<HostThreads> threads = {};
  nb::object allocate = nb::none();  // Its library's, from bytes to an owner and an address.
};

void* to_pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

void describe_memory(Buffer* self, uintptr_t pointer, nb::handle dtype, nb::handle shape,
                     nb::handle strides, int64_t stride_unit, nb::handle device, uintptr_t stream,
                     const nb::object& allocate) {
  const std::string_view device_name = to_text(device, "device");
  const TensorSpec spec(
      to_dtype(dtype), to_dims(shape, "shape"),
      bindings::byte_strides(to_dims(strides, "strides"), DType::opaque(stride_unit)),
      device_name == "cpu" ? host() : find_device(device_name));
  new (self) Buffer{Tensor::borrow(to_pointer(pointer), spec), dtype[2], nb::none(), stream};
  self->allocate = allocate;
}

// For a CPU tensor of PyTorch's. `start_team` is the address of a StartTeam, or 0.
void describe_host_memory(Buffer* self, uintptr_t pointer, nb::handle dtype, nb::handle shape,
                          nb::handle strides, int threads, uintptr_t start_team) {
  const DType type = to_dtype(dtype);
  const TensorSpec spec(type, to_dims(shape, "shape"),
                        bindings::byte_strides(to_dims(strides, "strides"), type));
  new (self) Buffer{Tensor::borrow(to_pointer(pointer), spec), dtype[2]};
  if (has_chosen_thread_count()) return;
  self->threads.emplace(threads, reinterpret_cast<StartTeam>(start_team));
}

// The array may be a temporary, as one from a PIL image is.
Buffer from_numpy(const nb::object& array) {
  return {borrow_array(array), array.attr("dtype"), array};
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

nb::object to_producer(nb::pointer_and_handle<Buffer> self, const Buffer& like, int device_id) {
  const DlpackType type = bindings::result_type(self.p->tensor.dtype(), like.dlpack_type.value());
  const bool writable = self.p->tensor.access() == Access::ReadWrite;
  return writable ? export_as<>(*self.p, self.h, type, device_id)
                  : export_as<nb::ro>(*self.p, self.h, type, device_id);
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

// Calls `work` with the tensors of a Buffer or of a list of them, and with the first Buffer.
template <class Work>
auto with_inputs(nb::handle x, const Work& work) {
  if (const Buffer* one = nullptr; nb::try_cast(x, one)) return work(one->tensor, *one);
  check_input_count(nb::len(x));
  std::vector<Tensor> tensors;
  tensors.reserve(nb::len(x));
  for (const nb::handle item : x) tensors.push_back(nb::cast<const Buffer&>(item).tensor);
  return work(tensors, nb::cast<const Buffer&>(x[0]));
}

nb::object prepare_buffers(nb::handle op, nb::handle x, const nb::tuple& arguments,
                           const Buffer* out, nb::handle convert, nb::handle copy) {
  Options options{.convert = to_convert(convert), .copy = to_copy(copy)};
  if (out != nullptr) options.out = out->tensor;
  return with_inputs(x, [&](Inputs<Tensor> inputs, const Buffer& first) {
    return prepare(op, inputs, arguments, options, first.dtype);
  });
}

// The new indices lie as PyTorch keeps them: each axis in one piece.
Call prepare_regrouping(const Regrouping& regrouping, const Buffer& indices, bool check_indices) {
  const TensorSpec& old = indices.tensor.spec();
  const int64_t entries = old.shape()[0];
  const TensorSpec out(int64, {entries, regrouping.new_shape().size()},
                       {int64.size, entries * int64.size}, old.device());
  return {nullptr, plan_regrouping("a sparse move", regrouping, old, {.out = out}), check_indices};
}

Buffer run_with(const Call& call, nb::handle x, Options options) {
  return with_inputs(x, [&](Inputs<Tensor> inputs, const Buffer& first) {
    options.stream = to_pointer(first.stream);
    std::optional<HostThreads> threads = first.threads;
    if (threads) options.executor = &*threads;
    if (!first.allocate.is_none() && call.has_temporaries()) {
      options.allocate_temporary = [&first](int64_t bytes) {
        const nb::object block = first.allocate(bytes);
        return std::shared_ptr<void>(to_pointer(nb::cast<uintptr_t>(block[1])), [block](void*) {});
      };
    }
    return Buffer{call.run(inputs.items, options)};
  });
}

Buffer run(const Call& call, nb::handle x, const Buffer* out) {
  return run_with(call, x, out != nullptr ? Options{.out = out->tensor} : Options{});
}

const Plan& plan_of(const Call& call) { return std::get<Plan>(call.prepared); }

void fill_fresh(const Call& call, nb::handle x, uintptr_t start) {
  const TensorSpec& spec = plan_of(call).output();
  if (&spec.device() == &host()) ask_for_huge_pages(start, spec.byte_count());
  const auto there = [start](const TensorSpec& fresh) {
    return Tensor::borrow(to_pointer(start), fresh);
  };
  run_with(call, x, {.allocate = there});
}

nb::object view_of(const Call& call) {
  const auto* view = std::get_if<View>(&call.prepared);
  if (view == nullptr) return nb::none();
  return nb::make_tuple(to_tuple(view->shape), to_tuple(view->byte_strides), view->offset);
}

nb::object gradients_of(const Call& call, const nb::tuple& wanted) {
  if (call.gradients.contains(wanted)) return call.gradients[wanted];
  std::vector<bool> flags;
  for (const nb::handle flag : wanted) flags.push_back(flag.is(Py_True));
  std::optional<Gradients> found =
      find_gradients(Plan::State::of(plan_of(call)).chain.value(), flags);
  if (!found) return nb::none();
  nb::list chains;
  for (std::optional<Chain>& chain : *found) {
    chains.append(chain ? nb::cast(TracedChain{std::move(*chain)}) : nb::none());
  }
  // Only the last answer is kept, so that a Call cannot grow.
  nb::dict kept = call.gradients;
  kept.clear();
  kept[wanted] = chains;
  return chains;
}

}  // namespace

void bind_buffer(nb::module_& module) {
  nb::class_<Buffer>(module, "Buffer", nb::is_weak_referenceable())
      .def("__init__", describe_host_memory)
      .def("__init__", describe_memory, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg("allocate") = nb::none())
      .def_static("from_capsule", from_capsule)
      .def_static("from_numpy", from_numpy)
      .def("to_producer", to_producer)
      .def_prop_ro("dtype", [](const Buffer& b) { return to_str(to_string(b.tensor.dtype())); })
      .def_prop_ro("itemsize", [](const Buffer& b) { return b.tensor.dtype().size; })
      .def_prop_ro("shape", [](const Buffer& b) { return to_tuple(b.tensor.shape()); })
      .def_prop_ro("span", span_of)
      .def_ro("is_copy", &Buffer::is_copy);
  nb::class_<Call>(module, "Call")
      .def("run", run, nb::arg(), nb::arg().none())
      .def("fill_fresh", fill_fresh)
      .def("gradients", gradients_of)
      .def("explain", [](const Call& c) { return to_str(plan_of(c).explain()); })
      .def_prop_ro("view", view_of)
      .def_prop_ro("shape", [](const Call& c) { return to_tuple(plan_of(c).output().shape()); })
      .def_prop_ro("dtype",
                   [](const Call& c) { return to_str(to_string(plan_of(c).output().dtype())); })
      .def_prop_ro("dense_shape", [](const Call& c) -> nb::object {
        return c.is_sparse() ? to_tuple(plan_of(c).dense_shape()) : nb::none();
      });
  module.def("prepare_regrouping", prepare_regrouping);
  module.def("prepare", prepare_buffers, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg().none());
}

}  // namespace restride::python
