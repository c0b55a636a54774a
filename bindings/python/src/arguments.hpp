// Python objects as the arguments of ops, and back. `name` is the argument's, for errors.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "ops/table.hpp"

namespace restride::python {

namespace nb = nanobind;

// A tuple's items, which it keeps alive. Under the stable ABI an iterator would cost much more.
using Items = SmallVector<nb::handle>;
Items items_in(const nb::tuple& tuple);

int64_t to_integer(nb::handle value, std::string_view name);
// A sequence of integers.
Dims to_dims(nb::handle value, std::string_view name);
// The text lives as long as `value` does.
std::string_view to_text(nb::handle value, std::string_view name);
std::optional<Convert> to_convert(nb::handle value);
std::optional<bool> to_copy(nb::handle value);

nb::tuple to_tuple(const Dims& dims);
nb::str to_str(std::string_view value);
inline nb::str to_str(DType dtype) { return to_str(to_string(dtype)); }

[[noreturn]] void wrong_type(nb::handle value, std::string_view name, std::string_view expected);

// Whether arrays may follow an op's input in its list, one for each argument that is `...`.
bool has_operands(const Op& op);

// The op of that name. Refuses a list where it takes one array, and the reverse.
const Op& to_op(nb::handle name, bool is_list);

// Reads an op's arguments by the types of its parameters.
struct ArgumentReader {
  int rank;         // The input's.
  nb::handle like;  // An array of the dtype that padding gets, or None.
  std::function<Size(nb::handle, std::string_view)> to_size = to_integer;

  std::vector<Argument> read(const Op& op, const nb::tuple& values) const;
  // One integer, or a sequence of them.
  Shape to_sizes(nb::handle value, std::string_view name) const;
};

}  // namespace restride::python
