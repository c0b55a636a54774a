// restride._core. Its names are private, and restride/_core.pyi describes them.
#include <nanobind/nanobind.h>

#include "arguments.hpp"
#include "buffer.hpp"
#include "geometry.hpp"
#include "numpy.hpp"
#include "restride/error.hpp"
#include "restride/executor.hpp"
#include "restride/version.hpp"

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  namespace python = restride::python;
  // Libraries such as JAX hold on to arrays until after the interpreter is gone.
  nanobind::set_leak_warnings(false);

  const nanobind::exception<restride::Error> error(module, "Error", PyExc_ValueError);
  error.attr("__module__") = "restride";
  error.attr("__doc__") = "Bad input, or a device's failure. The message says what is wrong.";

  module.attr("version") = python::to_str(restride::version());
  module.def("num_threads", restride::num_threads);
  module.def("set_num_threads", restride::set_num_threads,
             nanobind::call_guard<nanobind::gil_scoped_release>());
  python::bind_numpy(module);
  python::bind_buffer(module);
  python::bind_geometry(module);
}
