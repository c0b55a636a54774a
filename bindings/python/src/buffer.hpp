// Ops on the memory of libraries other than NumPy, which Python code describes as a Buffer.
#pragma once

#include <nanobind/nanobind.h>

namespace restride::python {

void bind_buffer(nanobind::module_& module);

}  // namespace restride::python
