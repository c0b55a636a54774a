// Python objects as the arguments of ops, and back. `name` is the argument's, for errors.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>

#include "restride/arguments.hpp"
#include "restride/options.hpp"

namespace restride::python {

namespace nb = nanobind;

int64_t to_integer(nb::handle value, const char* name);
std::optional<int64_t> to_optional_integer(nb::handle value, const char* name);
// One integer, or a sequence of them.
Dims to_dims(nb::handle value, const char* name);
// The text lives as long as `value` does.
std::string_view to_text(nb::handle value, const char* name);
// A name and a size in bytes.
DType to_dtype(nb::handle value);
Sizes to_sizes(nb::handle value);
Margins to_margins(nb::handle value, const char* name);
Scalar to_scalar(nb::handle value);
std::optional<Convert> to_convert(nb::handle value);
std::optional<bool> to_optional_bool(nb::handle value, const char* name);

nb::tuple to_tuple(const Dims& dims);
nb::str to_str(std::string_view value);

[[noreturn]] void wrong_type(nb::handle value, const char* name, const char* expected);

}  // namespace restride::python
