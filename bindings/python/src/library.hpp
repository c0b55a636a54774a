// The kinds of array whose memory a call reaches: NumPy's, PyTorch's, and Buffers for all others.
#pragma once

#include <optional>
#include <span>

#include "arguments.hpp"
#include "host_threads.hpp"

namespace restride::python {

// How work on an array fits in with its library's own.
struct Place {
  uintptr_t stream = 0;
  nb::object allocate = {};  // From bytes to an owner and an address, in the stream's order.
  std::optional<HostThreads> threads = {};
};

// An array, and its memory.
struct Made {
  nb::object array;
  Tensor tensor;
};

// Who has to see a call on some arrays.
enum class Watcher { Nobody, Autograd, Tracer };

class Library {
 public:
  // Nothing for another kind of array, or one whose values are not just what its memory holds. The
  // tensor need not keep that alive.
  virtual std::optional<Tensor> borrow(nb::handle x) const = 0;
  // Another view of x's memory, or NotImplemented if this library cannot hold it.
  virtual nb::object view(nb::handle x, const Tensor& view) const = 0;
  // Fresh memory. `like` is an input, on the same device and of the same dtype if there is one.
  virtual Made make(const TensorSpec& spec, nb::handle like, bool has_its_dtype) const = 0;

  virtual Place place(nb::handle /*x*/) const { return {}; }
  virtual Watcher watcher(const Items& /*inputs*/) const { return Watcher::Nobody; }
  // Tells Watcher::Autograd of a plan that has run, and returns the results as it knows them.
  virtual nb::list record(const Plan& /*plan*/, const Items& /*inputs*/,
                          const nb::list& results) const {
    return results;
  }

 protected:
  ~Library() = default;
};

const Library& numpy_arrays();
const Library& torch_tensors();
const Library& buffers();

// An array of any of these. Refuses one whose memory is not at hand.
std::pair<const Library*, Tensor> borrow_any(nb::handle x);

// A dtype of NumPy's or PyTorch's.
DType to_dtype(nb::handle dtype);
DType torch_dtype(nb::handle dtype);

// Less than this is moved in microseconds, and getting the GIL back can take milliseconds.
inline constexpr int64_t kLargeBytes = int64_t{128} << 10;

// Needs the GIL, and releases it around large work, unless Python is to allocate temporaries.
void run(const Plan& plan, std::span<const Tensor> inputs, std::span<const Tensor> outs,
         const Library& library, nb::handle like, bool check_indices, bool are_fresh);

// Python's `Chain`.
struct TracedChain {
  Chain chain;
  nb::object hint = nb::none();  // Gives the present number of a symbol, and None for the rest.
  nb::list symbols = {};
  Plan plan = {};  // If it was planned ahead. It serves only arrays with the same strides.
};

// A NumPy array that keeps the tensor's memory alive.
nb::object to_numpy(const Tensor& tensor);

// The parts of the module.
void bind_numpy(nb::module_& module);
void bind_torch(nb::module_& module);
void bind_buffer(nb::module_& module);
void bind_chain(nb::module_& module);
void bind_call(nb::module_& module);
void bind_sparse(nb::module_& module);

inline void* to_pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

}  // namespace restride::python
