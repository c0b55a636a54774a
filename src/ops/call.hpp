// Calling an op of the table: list its steps, then make a view, or plan, allocate and run.
#pragma once

#include <array>
#include <span>
#include <variant>
#include <vector>

#include "ops/table.hpp"
#include "runtime/plan_cache.hpp"
#include "steps/scalar.hpp"

namespace restride {

// What an op is called on: one tensor or spec, or a list of them.
template <class T>
struct Inputs {
  std::span<const T> items;
  bool is_list;

  Inputs(const T& one) : items(&one, 1), is_list(false) {}
  Inputs(const std::vector<T>& list) : items(list), is_list(true) {}
  Inputs(std::span<const T> all, bool as_list) : items(all), is_list(as_list) {}
};

// Adds the steps of a call to the chain that its inputs belong to, and returns their result.
Value add_call(const Op& op, Inputs<Value> inputs, Arguments arguments,
               const std::optional<Convert>& convert);

// The same for an op that gives a list.
std::vector<Value> add_list_call(const Op& op, Value x, Arguments arguments);

// A chain of this call alone.
Chain chain_of_call(const Op& op, Inputs<TensorSpec> inputs, Arguments arguments,
                    const std::optional<Convert>& convert);

// The plan of a call. It always copies, even for an op that is a view.
Plan plan_op(const Op& op, Inputs<TensorSpec> inputs, Arguments arguments,
             const PlanOptions& options);

// It comes from the cache of plans, if that has it.
PreparedCall prepare_call(const Op& op, Inputs<Tensor> inputs, Arguments arguments,
                          const Options& options);
Tensor finish_call(const Op& op, const PreparedCall& prepared, std::span<const Tensor> inputs,
                   const Options& options);

// Both of those. On the stand-ins of a fuse it only adds steps.
Tensor call_op(const Op& op, Inputs<Tensor> inputs, Arguments arguments,
               const Options& options = {});

// The same for an op that is always a view, and so takes no options.
Tensor call_view_op(const Op& op, const Tensor& x, Arguments arguments);

std::vector<Tensor> call_list_op(const Op& op, const Tensor& x, Arguments arguments);

// Runs a plan into options.out or fresh memory, and returns that.
Tensor execute(const Plan& plan, std::span<const Tensor> inputs, const Options& options);

// Refuses a `copy` that the op cannot honour whatever its input, and returns whether the call must
// write a result even if a view would do.
bool must_copy(const Op& op, bool is_list, bool has_out, bool converts, std::optional<bool> copy);

// Refuses an empty list and a list past the limit.
void check_input_count(size_t count);

// The part of the options that a plan needs.
PlanOptions planning(const Options& options);

// The arguments of the C++ interface as the table takes them.
inline Argument to_argument(int64_t number) { return Size(number); }
inline Argument to_argument(std::optional<int64_t> number) {
  return number ? Argument(Size(*number)) : Argument();
}
inline Argument to_argument(const Dims& numbers) {
  return Argument(std::in_place_type<Shape>, numbers);
}
inline Argument to_argument(const OptionalAxes& axes) {
  return axes.given ? to_argument(*axes.given) : Argument();
}
inline Argument to_argument(std::string_view text) { return text; }
inline Argument to_argument(Layout layout) { return to_string(layout); }
inline Argument to_argument(Order order) { return to_string(order); }
inline Argument to_argument(PadMode mode) { return to_string(mode); }
inline Argument to_argument(const Scalar& value) {
  return Argument(std::in_place_type<Scalar>, copy_of(value));
}
Argument to_argument(const Sizes& sizes);
Argument to_argument(const Margins& margins);

template <class... Given>
std::array<Argument, sizeof...(Given)> with(const Given&... given) {
  return {to_argument(given)...};
}

}  // namespace restride
