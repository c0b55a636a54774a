// Lets an op be an ordinary function with typed parameters, which the table calls with Arguments.
#pragma once

#include <type_traits>
#include <utility>

#include "ops/table.hpp"
#include "steps/scalar.hpp"

namespace restride {

template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

// An argument as the type that an op asks for. int64_t and Dims fix a symbolic number, so a
// parameter that may stay symbolic is a Size or a Shape.
template <class T>
T read_as(const Argument& argument) {
  if constexpr (kIsOptional<T>) {
    const bool is_absent = std::holds_alternative<std::monostate>(argument);
    return is_absent ? T() : T(read_as<typename T::value_type>(argument));
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return std::get<Size>(argument).fixed();
  } else if constexpr (std::is_same_v<T, Dims>) {
    Dims numbers;
    if (std::holds_alternative<std::monostate>(argument)) return numbers;
    for (const Size size : std::get<Shape>(argument)) numbers.push_back(size.fixed());
    return numbers;
  } else if constexpr (std::is_same_v<T, Scalar>) {
    return std::holds_alternative<Scalar>(argument) ? copy_of(std::get<Scalar>(argument)) : T();
  } else if constexpr (std::is_same_v<T, Layout>) {
    return parse_layout(std::get<std::string_view>(argument));
  } else if constexpr (std::is_same_v<T, Order>) {
    return parse_order(std::get<std::string_view>(argument));
  } else if constexpr (std::is_same_v<T, DType>) {
    return parse_dtype(std::get<std::string_view>(argument));
  } else if constexpr (std::is_same_v<T, PadMode>) {
    return parse_pad_mode(std::get<std::string_view>(argument));
  } else {
    return std::holds_alternative<std::monostate>(argument) ? T() : std::get<T>(argument);
  }
}

// Parameter::check_name for a Name that the op reads as a T.
template <class T>
void check_as(std::string_view word) {
  read_as<T>(word);
}

template <class Result, class First, class... Rest, class Input, size_t... kPlace>
Result call_typed(Result (*function)(First, Rest...), const Input& input,
                  [[maybe_unused]] Arguments arguments, std::index_sequence<kPlace...> /*places*/) {
  return function(input, read_as<std::remove_cvref_t<Rest>>(arguments[kPlace])...);
}

template <class Result, class First, class... Rest>
Result call_typed(Result (*function)(First, Rest...), Values inputs, Arguments arguments) {
  if constexpr (std::is_same_v<First, Values>) {
    return call_typed(function, inputs, arguments, std::index_sequence_for<Rest...>());
  } else {
    return call_typed(function, inputs[0], arguments, std::index_sequence_for<Rest...>());
  }
}

// Op::steps for a function whose first parameter is a Value or Values.
template <auto kFunction>
auto steps_of(Values inputs, Arguments arguments) {
  return call_typed(kFunction, inputs, arguments);
}

}  // namespace restride
