#include "arguments.hpp"

#include <vector>

#include "base/check.hpp"
#include "base/dtype.hpp"
#include "gil.hpp"

namespace restride::python {
namespace {

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

// A tuple cannot change while its items' __index__ methods run.
nb::tuple to_items(nb::handle value, const char* name, const char* expected) {
  PyObject* object = value.ptr();
  if (!PySequence_Check(object) || PyUnicode_Check(object) || PyBytes_Check(object)) {
    wrong_type(value, name, expected);
  }
  return nb::borrow<nb::tuple>(checked(or_sleep_at_exit([&] { return PySequence_Tuple(object); })));
}

// Arrays have __index__ and __getitem__ whatever their rank; only those of rank 0 are integers.
bool is_one_integer(nb::handle value) {
  if (!PyIndex_Check(value.ptr())) return false;
  if (!PySequence_Check(value.ptr()) || PySequence_Size(value.ptr()) < 0) {
    PyErr_Clear();
    return true;
  }
  return false;
}

std::vector<float> to_floats(nb::handle values) {
  std::vector<float> floats;
  for (const nb::handle value : values) floats.push_back(nb::cast<float>(value));
  return floats;
}

Scalar integer_scalar(nb::handle value) {
  int64_t as_signed = 0;
  if (nb::try_cast(value, as_signed)) return as_signed;
  uint64_t as_unsigned = 0;
  if (nb::try_cast(value, as_unsigned)) return as_unsigned;
  throw Error("value does not fit 64 bits");
}

}  // namespace

void wrong_type(nb::handle value, const char* name, const char* expected) {
  const std::string found = nb::inst_name(value).c_str();
  throw nb::type_error(text("{} must be {}, not {}", name, expected, found).c_str());
}

int64_t to_integer(nb::handle value, const char* name) {
  if (!PyIndex_Check(value.ptr())) wrong_type(value, name, "an integer");
  int overflow = 0;
  const int64_t number =
      or_sleep_at_exit([&] { return PyLong_AsLongLongAndOverflow(value.ptr(), &overflow); });
  if (overflow != 0) fail("{} does not fit 64 bits", name);
  if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return number;
}

std::optional<int64_t> to_optional_integer(nb::handle value, const char* name) {
  if (value.is_none()) return std::nullopt;
  return to_integer(value, name);
}

Dims to_dims(nb::handle value, const char* name) {
  if (PyLong_Check(value.ptr()) || is_one_integer(value)) return {to_integer(value, name)};
  Dims dims;
  for (const nb::handle item : to_items(value, name, "an integer or a sequence of integers")) {
    dims.push_back(to_integer(item, name));
  }
  return dims;
}

std::string_view to_text(nb::handle value, const char* name) {
  if (!PyUnicode_Check(value.ptr())) wrong_type(value, name, "a string");
  Py_ssize_t size = 0;
  const char* characters = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (characters == nullptr) throw nb::python_error();
  return {characters, static_cast<size_t>(size)};
}

DType to_dtype(nb::handle value) {
  return named_dtype(to_text(value[0], "dtype"), to_integer(value[1], "itemsize"));
}

Sizes to_sizes(nb::handle value) {
  Sizes sizes;
  const auto named = nb::cast<nb::dict>(value);
  sizes.reserve(named.size());
  for (const auto [name, size] : named) {
    sizes.push_back(
        {std::string(to_text(name, "an axis name")), to_integer(size, "the size of an axis")});
  }
  return sizes;
}

Margins to_margins(nb::handle value, const char* name) {
  Margins margins;
  if (value.is_none()) return margins;
  for (const nb::handle item : to_items(value, name, "a sequence of pairs")) {
    const Dims pair = to_dims(item, name);
    if (pair.size() != 2) fail("{} must be (before, after) pairs, not {}", name, pair);
    margins.push_back({pair[0], pair[1]});
  }
  return margins;
}

Scalar to_scalar(nb::handle value) {
  if (PyLong_Check(value.ptr())) return integer_scalar(checked(PyNumber_Long(value.ptr())));
  if (PyFloat_Check(value.ptr())) return PyFloat_AsDouble(value.ptr());
  if (!PyBytes_Check(value.ptr())) wrong_type(value, "value", "a real number");
  const auto bytes = nb::borrow<nb::bytes>(value);
  const auto* first = static_cast<const std::byte*>(bytes.data());
  return std::vector<std::byte>(first, first + bytes.size());
}

std::optional<Convert> to_convert(nb::handle value) {
  if (value.is_none()) return std::nullopt;
  if (!nb::hasattr(value, "bias")) wrong_type(value, "convert", "a restride.Convert");
  const nb::object dtype = value.attr("dtype");
  return Convert{parse_dtype(to_text(dtype, "dtype")), to_floats(value.attr("scale")),
                 to_floats(value.attr("bias")), to_optional_integer(value.attr("axis"), "axis")};
}

std::optional<bool> to_optional_bool(nb::handle value, const char* name) {
  if (value.is_none()) return std::nullopt;
  if (!PyBool_Check(value.ptr())) wrong_type(value, name, "True, False or None");
  return value.is(Py_True);
}

nb::tuple to_tuple(const Dims& dims) {
  const nb::object tuple = checked(PyTuple_New(dims.size()));
  for (int i = 0; i < dims.size(); ++i) {
    PyTuple_SetItem(tuple.ptr(), i, nb::int_(dims[i]).release().ptr());
  }
  return nb::borrow<nb::tuple>(tuple);
}

nb::str to_str(std::string_view value) { return nb::str(value.data(), value.size()); }

}  // namespace restride::python
