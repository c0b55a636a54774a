// The plans of recent calls. Programs repeat their calls, and on a small array reading a pattern
// and planning cost more than the move. The GIL guards the cache.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "arguments.hpp"
#include "restride/plan.hpp"

namespace restride::python {

// All that a plan depends on, as bytes. It is unusable if that is very long, or if an argument is
// not made of Python's built-in types, whose values can be read without running any code.
class PlanKey {
 public:
  PlanKey(std::string_view op, const TensorSpec& x, nb::handle arguments, const Options& options);

  bool usable() const { return usable_; }
  std::string_view bytes() const { return {bytes_, size_}; }

 private:
  void add_bytes(const void* data, size_t size);
  void add_number(int64_t number);
  void add_text(std::string_view text);
  void add_spec(const TensorSpec& spec);
  void add_convert(const Convert& convert);
  void add_object(PyObject* object, int depth);
  void add_container(PyObject* object, int depth);

  bool usable_ = true;
  size_t size_ = 0;
  char bytes_[1024];
};

std::optional<Plan> recall_plan(const PlanKey& key);
void remember_plan(const PlanKey& key, const Plan& plan);

}  // namespace restride::python
