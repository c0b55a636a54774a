// What an op would do to a shape, for callers that have no data yet: Dask and torch.compile.
#pragma once

#include <nanobind/nanobind.h>

namespace restride::python {

void bind_geometry(nanobind::module_& module);

}  // namespace restride::python
