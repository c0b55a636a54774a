// restride._core. Its names are private, and restride/_core.pyi describes them.
#include <nanobind/nanobind.h>

#include <cfenv>
#include <exception>
#include <memory>
#include <new>

#include "base/numbers.hpp"
#include "gil.hpp"
#include "library.hpp"
#include "restride/device.hpp"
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
  const nanobind::exception<restride::OutOfMemory> no_room(
      module, "OutOfMemory", nanobind::make_tuple(error, nanobind::handle(PyExc_MemoryError)));
  nanobind::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const std::bad_alloc&) {
          PyErr_SetString(static_cast<PyObject*>(type), "out of memory");
        }
      },
      no_room.ptr());

  module.attr("version") = python::to_str(restride::version());
  nanobind::list results;
  for (const restride::DType dtype : restride::ResultTypes::kDTypes) {
    results.append(python::to_str(dtype));
  }
  module.attr("convert_results") = nanobind::tuple(results);
  nanobind::list ops;
  for (const restride::Op* op : restride::all_ops()) ops.append(python::to_str(op->name));
  module.attr("ops") = nanobind::tuple(ops);
  module.def("has_device", [](const char* name) {
    try {
      return !restride::find_device(name).name().empty();
    } catch (const restride::Error&) {
      return false;
    }
  });
  module.def("with_subnormals", [](nanobind::handle function) {
    std::fenv_t callers;
    std::fegetenv(&callers);
    const std::unique_ptr<const std::fenv_t, int (*)(const std::fenv_t*)> restore(&callers,
                                                                                  fesetenv);
    std::fesetenv(FE_DFL_ENV);
    return python::invoke(function);
  });
  module.def("num_threads", restride::num_threads);
  module.def("set_num_threads", restride::set_num_threads,
             nanobind::call_guard<python::ReleasedGil>());
  python::bind_numpy(module);
  python::bind_torch(module);
  python::bind_buffer(module);
  python::bind_chain(module);
  python::bind_call(module);
  python::bind_sparse(module);
}
