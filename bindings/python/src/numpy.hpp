// Ops on NumPy arrays. They are read through NumPy's C interface, which is the quickest way and
// the only one that carries every dtype.
#pragma once

#include <nanobind/nanobind.h>

namespace restride::python {

void bind_numpy(nanobind::module_& module);

}  // namespace restride::python
