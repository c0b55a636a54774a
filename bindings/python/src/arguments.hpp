// Python objects as the arguments of ops, and back. `name` is the argument's, for errors.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <functional>
#include <optional>
#include <string_view>

#include "ops/table.hpp"

namespace restride::python {

namespace nb = nanobind;

int64_t to_integer(nb::handle value, std::string_view name);
// A sequence of integers.
Dims to_dims(nb::handle value, std::string_view name);
// The text lives as long as `value` does.
std::string_view to_text(nb::handle value, std::string_view name);
// A tuple that starts with a name and a size in bytes.
DType to_dtype(nb::handle value);
std::optional<Convert> to_convert(nb::handle value);
std::optional<bool> to_copy(nb::handle value);

nb::tuple to_tuple(const Dims& dims);
nb::str to_str(std::string_view value);

[[noreturn]] void wrong_type(nb::handle value, std::string_view name, std::string_view expected);

// The op of that name. Refuses a list where it takes one array, and the reverse.
const Op& to_op(nb::handle name, bool is_list);

// Reads an op's arguments by the types of its parameters.
struct ArgumentReader {
  int rank;          // The input's.
  nb::handle dtype;  // The dtype that padding gets, as its library has it, or None.
  std::function<Size(nb::handle, std::string_view)> to_size = to_integer;

  std::array<Argument, kMaxParameters> read(const Op& op, const nb::tuple& values) const;
  // One integer, or a sequence of them.
  Shape to_sizes(nb::handle value, std::string_view name) const;
};

}  // namespace restride::python
