// A call of an op or of a traced chain, ready for any tensors of one description.
#pragma once

#include <cstdint>
#include <span>

#include "arguments.hpp"
#include "ops/call.hpp"

namespace restride::python {

// Python's `Chain`. Once it has a result it never changes, and its serial number stands for it.
struct TracedChain {
  Chain chain;
  nb::object hint = nb::none();  // Gives the present number of a symbol, and None for the rest.
  nb::list symbols = {};
  int64_t serial = next_serial++;

  static inline int64_t next_serial = 0;
};

// Less than this is moved in microseconds, and getting the GIL back can take milliseconds.
inline constexpr int64_t kLargeBytes = int64_t{128} << 10;

struct Call {
  const Op* op;  // Null for a chain.
  PreparedCall prepared;
  bool check_indices = true;
  nb::dict gradients = {};  // What find_gradients gave, by the inputs that wanted one.

  const Plan* plan() const { return std::get_if<Plan>(&prepared); }
  bool is_sparse() const { return op != nullptr && op->takes == Takes::Indices; }
  bool has_temporaries() const;
  // Needs the GIL, and releases it around large work, unless Python is to allocate temporaries.
  Tensor run(std::span<const Tensor> inputs, Options& options) const;
};

// The Call, as a Python object that is shared with later calls of the same description. `op` is a
// name or a chain, and `dtype` the first input's as its library has it.
nb::object prepare(nb::handle op, Inputs<Tensor> inputs, const nb::tuple& arguments,
                   const Options& options, nb::handle dtype);

// The parts of the module.
void bind_numpy(nb::module_& module);
void bind_buffer(nb::module_& module);
void bind_chain(nb::module_& module);
void bind_sparse(nb::module_& module);

// The memory of a NumPy array, which the tensor does not keep alive.
Tensor borrow_array(nb::handle array);

}  // namespace restride::python
