// Every op, by its name and with its arguments in a Python tuple.
#pragma once

#include <optional>

#include "arguments.hpp"
#include "plan_cache.hpp"
#include "restride/options.hpp"
#include "restride/tensor.hpp"

namespace restride::python {

struct Call {
  const Tensor& x;
  nb::tuple arguments;
  Options& options;
  // Only check the arguments: the result describes the output, and has no memory.
  bool dry_run = false;
  // What a sparse op returns beside its indices.
  std::optional<Dims> dense_shape = {};
  // Set by run_op, and good only until it returns.
  const PlanKey* key = nullptr;
};

// A tensor that only describes: its memory must never be touched.
Tensor placeholder(const TensorSpec& spec);

// Needs the GIL, and releases it around large work.
Tensor run_op(nb::handle name, Call& call);

// The result of an op as its Python function returns it: alone, or with the dense shape.
nb::object with_dense_shape(nb::object result, const Call& call);

}  // namespace restride::python
