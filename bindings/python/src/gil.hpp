// Giving up the GIL and taking it back, on a thread that may outlive the interpreter.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <exception>
#include <thread>

namespace restride::python {

// Runs work that may wait for the GIL, as any Python code may. Before 3.14, Python ends a daemon
// thread that does so at exit with pthread_exit, whose unwinding aborts the process in our frames
// and nanobind's. So the thread sleeps until the process ends, as it does from 3.14 on.
template <class Work>
auto or_sleep_at_exit(const Work& work) {
  try {
    return work();
  } catch (const std::exception&) {
    throw;
  } catch (...) {
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

template <class Function, class... Given>
nanobind::object invoke(const Function& function, const Given&... arguments) {
  return or_sleep_at_exit([&] { return function(arguments...); });
}

// Use this in place of nanobind's.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    or_sleep_at_exit([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace restride::python
