#include "arguments.hpp"

#include <vector>

#include "base/check.hpp"
#include "geometry/shape.hpp"
#include "gil.hpp"

namespace restride::python {
namespace {

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

// A tuple cannot change while its items' __index__ methods run.
nb::tuple as_tuple(nb::handle value, std::string_view name, std::string_view expected) {
  PyObject* object = value.ptr();
  if (PyTuple_Check(object)) return nb::borrow<nb::tuple>(value);
  if (!PySequence_Check(object) || PyUnicode_Check(object) || PyBytes_Check(object)) {
    wrong_type(value, name, expected);
  }
  return nb::borrow<nb::tuple>(checked(or_sleep_at_exit([&] { return PySequence_Tuple(object); })));
}

// Arrays have __index__ and __getitem__ whatever their rank; only those of rank 0 are integers.
bool is_one_integer(nb::handle value) {
  if (PyLong_CheckExact(value.ptr())) return true;
  if (!PyIndex_Check(value.ptr())) return false;
  if (PySequence_Check(value.ptr()) && PySequence_Size(value.ptr()) >= 0) return false;
  PyErr_Clear();
  return true;
}

std::vector<double> to_floats(nb::handle values) {
  std::vector<double> floats;
  for (const nb::handle value : values) floats.push_back(nb::cast<double>(value));
  return floats;
}

Scalar to_element(nb::handle given, nb::handle like) {
  if (PyLong_CheckExact(given.ptr()) && PyObject_Not(given.ptr()) == 1) return {};
  const nb::object dtype = like.is_none() ? nb::none() : nb::object(like.attr("dtype"));
  const nb::object value =
      invoke(nb::module_::import_("restride._dtypes").attr("element"), given, dtype);
  if (PyList_Check(value.ptr())) return to_floats(value);
  if (PyFloat_Check(value.ptr())) return PyFloat_AsDouble(value.ptr());
  if (nb::bytes bytes; nb::try_cast(value, bytes)) {
    const auto* first = static_cast<const std::byte*>(bytes.data());
    return std::vector<std::byte>(first, first + bytes.size());
  }
  if (!PyLong_Check(value.ptr())) wrong_type(value, "value", "a real number");
  if (int64_t number = 0; nb::try_cast(nb::int_(value), number)) return number;
  if (uint64_t number = 0; nb::try_cast(value, number)) return number;
  throw Error("value does not fit 64 bits");
}

NamedSizes to_named_sizes(const ArgumentReader& reader, nb::handle value) {
  NamedSizes sizes;
  for (const auto [name, size] : nb::cast<nb::dict>(value)) {
    sizes.push_back({to_text(name, "an axis name"), reader.to_size(size, "the size of an axis")});
  }
  return sizes;
}

// If `may_be_one`, a lone number stands for both sides.
Margin to_margin(const Shape& pair, std::string_view name, bool may_be_one) {
  if (pair.size() == 2 || (may_be_one && pair.size() == 1)) return {pair[0], pair.back()};
  fail("{} must be (before, after) pairs, not {}", name, Dims(values_of(pair)));
}

MarginList to_margins(const ArgumentReader& reader, nb::handle value, std::string_view name,
                      bool may_be_one) {
  MarginList margins;
  const nb::tuple held = as_tuple(value, name, "a sequence of pairs");
  for (const nb::handle item : items_in(held)) {
    margins.push_back(to_margin(reader.to_sizes(item, name), name, may_be_one));
  }
  return margins;
}

// With NumPy's shorthands: a number or a pair for all axes, or a dict for some of them.
MarginList to_axis_margins(const ArgumentReader& reader, nb::handle value, std::string_view name) {
  const auto margin = [&](nb::handle m) { return to_margin(reader.to_sizes(m, name), name, true); };
  if (nb::dict by_axis; nb::try_cast(value, by_axis)) {
    MarginList margins(reader.rank, {0, 0});
    for (const auto [axis, pair] : by_axis) {
      margins[normalize_axis(to_integer(axis, "axis"), reader.rank)] = margin(pair);
    }
    return margins;
  }
  if (is_one_integer(value)) return {reader.rank, margin(value)};
  const nb::tuple items = as_tuple(value, name, "an integer, a pair or a sequence of pairs");
  if (!items.empty() && is_one_integer(items[0])) return {reader.rank, margin(items)};
  if (items.size() == 1) return {reader.rank, margin(items[0])};
  return to_margins(reader, items, name, true);
}

Argument to_argument(const ArgumentReader& reader, const Parameter& parameter, nb::handle value) {
  const std::string_view name = parameter.name;
  // Only a fill may be left out: as padding, None is one of the values that NumPy would change.
  const bool is_padding = parameter.type == Type::Element && name == "value";
  if (value.is_none() && parameter.default_text == "" && !is_padding) return {};
  switch (parameter.type) {
    case Type::Element:
      return Argument(std::in_place_type<Scalar>, to_element(value, reader.like));
    case Type::Tensor:
      return TensorArgument{.number = nb::cast<double>(value)};
    case Type::Integer:
      return reader.to_size(value, name);
    case Type::Block:
      if (is_one_integer(value)) refuse_bare_block(parameter, to_integer(value, name));
      [[fallthrough]];
    case Type::Integers:
    case Type::OneOrMore:
      return reader.to_sizes(value, name);
    case Type::AxisSizes:
      return to_named_sizes(reader, value);
    case Type::BlockMargins:
      return to_margins(reader, value, name, false);
    case Type::AxisMargins:
      return to_axis_margins(reader, value, name);
    default:
      return to_text(value, name);
  }
}

}  // namespace

Items items_in(const nb::tuple& tuple) {
  Items items;
  for (Py_ssize_t i = 0; i < Py_SIZE(tuple.ptr()); ++i) {
    items.push_back(PyTuple_GetItem(tuple.ptr(), i));
  }
  return items;
}

void wrong_type(nb::handle value, std::string_view name, std::string_view expected) {
  const std::string found = nb::inst_name(value).c_str();
  throw nb::type_error(text("{} must be {}, not {}", name, expected, found).c_str());
}

int64_t to_integer(nb::handle value, std::string_view name) {
  if (!PyIndex_Check(value.ptr())) wrong_type(value, name, "an integer");
  int overflow = 0;
  const int64_t number =
      or_sleep_at_exit([&] { return PyLong_AsLongLongAndOverflow(value.ptr(), &overflow); });
  if (overflow != 0) fail("{} does not fit 64 bits", name);
  if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return number;
}

Dims to_dims(nb::handle value, std::string_view name) {
  Dims dims;
  const nb::tuple held = as_tuple(value, name, "a sequence of integers");
  for (const nb::handle item : items_in(held)) {
    dims.push_back(to_integer(item, name));
  }
  return dims;
}

std::string_view to_text(nb::handle value, std::string_view name) {
  if (!PyUnicode_Check(value.ptr())) wrong_type(value, name, "a string");
  Py_ssize_t size = 0;
  const char* characters = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (characters == nullptr) throw nb::python_error();
  return {characters, static_cast<size_t>(size)};
}

std::optional<Convert> to_convert(nb::handle value) {
  if (value.is_none()) return std::nullopt;
  Convert convert{.dtype = parse_dtype(to_text(value.attr("dtype"), "dtype")),
                  .double_scale = to_floats(value.attr("scale")),
                  .double_bias = to_floats(value.attr("bias"))};
  const nb::object axis = value.attr("axis");
  if (!axis.is_none()) convert.axis = to_integer(axis, "axis");
  return convert;
}

std::optional<bool> to_copy(nb::handle value) {
  if (value.is_none()) return std::nullopt;
  if (!PyBool_Check(value.ptr())) wrong_type(value, "copy", "True, False or None");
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

bool has_operands(const Op& op) { return op.slots[0].type == Type::Tensor; }

const Op& to_op(nb::handle name, bool is_list) {
  const Op& op = find_op(to_text(name, "op"));
  if (has_operands(op)) return op;
  if (op.takes == Takes::OneOrList || is_list == (op.takes == Takes::List)) return op;
  const char* problem =
      is_list ? "an array, but it is a list" : "a list or a tuple of arrays, but it is one array";
  throw nb::type_error(text("the input of {} must be {}", op.name, problem).c_str());
}

std::vector<Argument> ArgumentReader::read(const Op& op, const nb::tuple& values) const {
  std::vector<Argument> arguments;
  arguments.reserve(Py_SIZE(values.ptr()));
  int operands = 0;
  for (const nb::handle value : items_in(values)) {
    const Parameter& parameter = op.slots.at(arguments.size());
    const bool is_operand = parameter.type == Type::Tensor && value.is(Py_Ellipsis);
    arguments.push_back(is_operand ? TensorArgument{.input = ++operands}
                                   : to_argument(*this, parameter, value));
  }
  return arguments;
}

Shape ArgumentReader::to_sizes(nb::handle value, std::string_view name) const {
  if (is_one_integer(value)) return {to_size(value, name)};
  Shape sizes;
  const nb::tuple held = as_tuple(value, name, "an integer or a sequence of integers");
  for (const nb::handle item : items_in(held)) {
    sizes.push_back(to_size(item, name));
  }
  return sizes;
}

}  // namespace restride::python
