// PyTorch's tensors. They are read through Python, so one build serves every version of PyTorch.
#include <nanobind/ndarray.h>

#include <unordered_map>

#include "base/check.hpp"
#include "base/dtype.hpp"
#include "dlpack_type.hpp"
#include "gil.hpp"
#include "library.hpp"
#include "restride/device.hpp"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace restride::python {
namespace {

// A look-up by a C string would cost as much as the attribute itself.
nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

// DLPackExchangeAPI, version 1, up to the function that describes a tensor without owning it.
struct Exchange {
  uint32_t version[2];
  void* others[4];
  int (*describe)(void* tensor, nb::dlpack::dltensor* out);
};

// Null before PyTorch 2.10.
const Exchange* exchange_of(nb::handle type) {
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  const auto* found = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  return found->version[0] == 1 && found->describe != nullptr ? found : nullptr;
}

// What restride.torch._memory provides, once it has been imported, and the names that calls read.
struct Torch {
  nb::handle memory;
  nb::object tensor = memory.attr("Tensor"), parameter = memory.attr("Parameter"),
             empty_on_cpu = memory.attr("empty_on_cpu"), record = memory.attr("record"),
             nobody_watches = memory.attr("nobody_watches"), view = memory.attr("view"),
             is_grad_enabled = memory.attr("is_grad_enabled");
  nb::handle is_cpu = interned("is_cpu"), dtype = interned("dtype"), is_neg = interned("is_neg"),
             data_ptr = interned("data_ptr"), requires_grad = interned("requires_grad");
  const Exchange* exchange = exchange_of(tensor);
};
constinit const Torch* torch = nullptr;

bool is_true(nb::handle value) { return value.is(Py_True); }

// The faults of a fresh output's small pages can cost more than the move, and PyTorch's allocator
// does not ask for huge ones.
void ask_for_huge_pages([[maybe_unused]] uintptr_t start, [[maybe_unused]] int64_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < (int64_t{4} << 20)) return;
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const uintptr_t first_page = (start + page - 1) / page * page;
  madvise(to_pointer(first_page), (start + bytes - first_page) / page * page, MADV_HUGEPAGE);
#endif
}

uintptr_t address_of(nb::handle x) { return nb::cast<uintptr_t>(invoke(x.attr(torch->data_ptr))); }

// Null where there is no back end. The GIL guards the table.
const Device* device_at(const nb::dlpack::device& place) {
  if (place.device_type == nb::device::cpu::value) return &host();
  if (place.device_type != nb::device::cuda::value) return nullptr;
  static auto& gpus = *new std::unordered_map<int, const Device*>;
  const auto [found, is_new] = gpus.try_emplace(place.device_id);
  try {
    if (is_new) found->second = &find_device(text("cuda:{}", place.device_id));
  } catch (const Error&) {
    // PyTorch's own ops will serve.
  }
  return found->second;
}

// For real numbers, in a tenth of the time that the tensor's attributes take.
std::optional<Tensor> by_exchange(nb::handle x) {
  nb::dlpack::dltensor found;
  if (torch->exchange == nullptr || torch->exchange->describe(x.ptr(), &found) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const Device* device = device_at(found.device);
  if (device == nullptr || found.data == nullptr) return {};
  for (const auto& [type, dtype] : bindings::kDlpackTypes) {
    const bindings::DlpackType given{found.dtype.code, found.dtype.bits, found.dtype.lanes};
    if (type != given || dtype.kind == DType::Kind::Complex) continue;
    const Dims strides = bindings::byte_strides(std::span(found.strides, found.ndim), dtype);
    return Tensor::borrow(static_cast<std::byte*>(found.data) + found.byte_offset,
                          {dtype, std::span(found.shape, found.ndim), strides, *device});
  }
  return std::nullopt;
}

std::optional<Tensor> by_attributes(nb::handle x) {
  const nb::object device = invoke(torch->memory.attr("device_at_hand"), x);
  if (device.is_none()) return std::nullopt;
  const DType dtype = torch_dtype(x.attr(torch->dtype));
  const Dims strides = bindings::byte_strides(to_dims(invoke(x.attr("stride")), "strides"), dtype);
  return Tensor::borrow(
      to_pointer(address_of(x)),
      {dtype, to_dims(x.attr("shape"), "shape"), strides, find_device(to_text(device, "device"))});
}

nb::tuple strides_in_elements(const TensorSpec& spec) {
  Dims strides = spec.byte_strides();
  for (int64_t& stride : strides) stride = std::abs(stride) / spec.dtype().size;
  return to_tuple(strides);
}

class TorchTensors final : public Library {
  std::optional<Tensor> borrow(nb::handle x) const override {
    if (torch == nullptr || !(x.type().is(torch->tensor) || x.type().is(torch->parameter))) {
      return std::nullopt;
    }
    if (is_true(invoke(x.attr(torch->is_neg)))) return std::nullopt;
    std::optional<Tensor> tensor = by_exchange(x);
    if (!tensor) tensor = by_attributes(x);
    return tensor;
  }

  nb::object view(nb::handle x, const Tensor& view) const override {
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.byte_strides()[axis] < 0 && view.shape()[axis] > 1) return nb::not_implemented();
    }
    return invoke(torch->view, x, to_tuple(view.shape()), strides_in_elements(view.spec()),
                  view.address().offset / view.dtype().size, view.access() == Access::ReadOnly);
  }

  Made make(const TensorSpec& spec, nb::handle like, bool has_its_dtype) const override {
    const nb::object dtype = has_its_dtype
                                 ? nb::object(like.attr(torch->dtype))
                                 : invoke(torch->memory.attr("dtype_named"), to_str(spec.dtype()));
    const bool is_cpu = &spec.device() == &host();
    nb::object array =
        is_cpu
            ? invoke(torch->empty_on_cpu, to_tuple(spec.shape()), strides_in_elements(spec), dtype)
            : invoke(torch->memory.attr("empty_beside"), like, to_tuple(spec.shape()), dtype);
    const uintptr_t address = address_of(array);
    if (is_cpu) ask_for_huge_pages(address, spec.byte_count());
    return {std::move(array), Tensor::borrow(to_pointer(address), spec)};
  }

  Place place(nb::handle x) const override {
    if (!is_true(x.attr(torch->is_cpu))) {
      const nb::object found = invoke(torch->memory.attr("place_on_gpu"), x);
      return {nb::cast<uintptr_t>(found[0]), found[1]};
    }
    if (has_chosen_thread_count()) return {};
    const nb::object team = invoke(torch->memory.attr("team"));
    const auto start = reinterpret_cast<StartTeam>(nb::cast<uintptr_t>(team[1]));
    return {.threads = HostThreads(nb::cast<int>(team[0]), start)};
  }

  Watcher watcher(const Items& inputs) const override {
    if (!is_true(invoke(torch->nobody_watches))) return Watcher::Tracer;
    for (const nb::handle x : inputs) {
      if (!is_true(x.attr(torch->requires_grad))) continue;
      return is_true(invoke(torch->is_grad_enabled)) ? Watcher::Autograd : Watcher::Nobody;
    }
    return Watcher::Nobody;
  }

  nb::list record(const Plan& plan, const Items& inputs, const nb::list& results) const override {
    nb::list given;
    given.append(nb::make_tuple(plan, nb::tuple(results)));
    for (const nb::handle x : inputs) given.append(x);
    return nb::list(or_sleep_at_exit([&] { return torch->record(*given); }));
  }
};

constinit const TorchTensors kTorchTensors;

}  // namespace

const Library& torch_tensors() { return kTorchTensors; }

// PyTorch's dtypes live for ever, and the GIL guards the table.
DType torch_dtype(nb::handle dtype) {
  static auto& known = *new std::unordered_map<PyObject*, DType>;
  if (const auto found = known.find(dtype.ptr()); found != known.end()) return found->second;
  const std::string name = nb::str(dtype).c_str();
  if (!name.starts_with("torch.")) wrong_type(dtype, "dtype", "NumPy's or PyTorch's");
  if (name[name.size() - 2] == 'x') {
    fail("{} is packed, and its elements cannot be moved one by one", name);
  }
  const int64_t size = to_integer(dtype.attr("itemsize"), "itemsize");
  return known[dtype.ptr()] = named_dtype(name.substr(name.find('.') + 1), size);
}

void bind_torch(nb::module_& module) {
  module.def("use_torch", [](nb::handle memory) { torch = new Torch{memory.inc_ref()}; });
}

}  // namespace restride::python
