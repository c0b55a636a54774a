// Chains of steps: built op by op from Python, and run on a host library's own ops.
#include <vector>

#include "base/check.hpp"
#include "base/numbers.hpp"
#include "call.hpp"
#include "gil.hpp"

namespace restride::python {
namespace {

using Kind = Expression::Kind;

Size to_size(TracedChain& self, nb::handle value, std::string_view name) {
  const nb::object now = self.hint.is_none() ? nb::none() : self.hint(value);
  if (now.is_none()) return to_integer(value, name);
  self.symbols.append(value);
  const auto place = static_cast<int64_t>(self.symbols.size()) - 1;
  return self.chain.symbols()->make(Kind::Symbol, place, 0, to_integer(now, name));
}

int add_input(TracedChain& self, nb::handle dtype, nb::handle shape) {
  return self.chain.add_input(to_dtype(dtype), to_dims(shape, "shape")).id();
}

// `x` is the number of a node, or a list of them.
int add_op(TracedChain& self, nb::handle name, nb::handle x, const nb::tuple& values,
           nb::handle convert, nb::handle dtype) {
  const bool is_list = PyList_Check(x.ptr());
  const Op& op = to_op(name, is_list);
  std::vector<Value> inputs;
  for (const nb::handle id : is_list ? nb::borrow(x) : nb::make_tuple(x)) {
    inputs.emplace_back(self.chain, nb::cast<int>(id));
  }
  const ArgumentReader reader{
      inputs.at(0).rank(), convert.is_none() ? dtype : Py_None,
      [&](nb::handle value, std::string_view what) { return to_size(self, value, what); }};
  const auto arguments = reader.read(op, values);
  const Arguments given(arguments.data(), op.parameters().size());
  return add_call(op, {inputs, is_list}, given, to_convert(convert)).id();
}

nb::tuple describe(TracedChain& self, int id) {
  const Node& node = self.chain.nodes().at(id);
  return nb::make_tuple(to_str(to_string(node.dtype)), to_tuple(node.shape));
}

// What the caller may rely on, after the refusals that do not depend on the input.
const char* promise_of(nb::handle name, bool is_list, bool has_out, bool converts,
                       nb::handle copy) {
  if (!PyUnicode_Check(name.ptr())) return "copy";
  const Op& op = to_op(name, is_list);
  const bool copies =
      in_call([&] { return std::string(op.name); },
              [&] { return must_copy(op, is_list, has_out, converts, to_copy(copy)); });
  if (copies) return "copy";
  return op.promise == Promise::ContiguousViewOrCopy ? "contiguous" : "view";
}

template <class Range, class Each>
nb::list list_of(const Range& items, const Each& each) {
  nb::list list;
  for (const auto& item : items) list.append(each(item));
  return list;
}

// A padding value as a number that the dtype holds exactly, or else as bytes.
nb::object element_of(const step::Pad& pad, DType dtype) {
  const auto* number = std::get_if<double>(&pad.value);
  const bool is_whole = dtype.kind >= DType::Kind::Bool && dtype.kind <= DType::Kind::UInt;
  if (!is_whole && dtype != float64 && SourceTypes::index_of(dtype) >= 0) {
    return nb::float_(load_number(dtype, pad.element.data()));
  }
  if (number != nullptr)
    return is_whole ? nb::object(nb::int_(nb::float_(*number))) : nb::cast(*number);
  if (const auto* whole = std::get_if<int64_t>(&pad.value)) return nb::int_(*whole);
  if (const auto* whole = std::get_if<uint64_t>(&pad.value)) return nb::int_(*whole);
  return nb::bytes(pad.element.data(), pad.element.size());
}

// Calls the methods of restride._hosts.Host, one for each step.
struct Interpreter {
  const TracedChain& traced;
  nb::handle host;
  nb::handle inputs;
  std::vector<nb::object> arrays = {};

  // Computed with the host's own numbers, so that its tracer sees where a size comes from.
  nb::object evaluate(Size size) const {
    return size.expression() ? evaluate(*size.expression()) : nb::int_(size.value());
  }

  nb::object evaluate(const Expression& e) const {
    if (e.kind == Kind::Axis) return arrays[e.left.value()].attr("shape")[e.right.value()];
    if (e.kind == Kind::Symbol) return traced.symbols[e.left.value()];
    constexpr std::array kOperators{"add", "sub", "mul", "floordiv", "mod", "eq", "ne", "lt", "ge"};
    const char* name = kOperators.at(static_cast<size_t>(e.kind) - static_cast<size_t>(Kind::Add));
    return nb::module_::import_("operator").attr(name)(evaluate(e.left), evaluate(e.right));
  }

  template <class... Given>
  nb::object tell(const char* method, const Given&... arguments) const {
    return or_sleep_at_exit([&] { return host.attr(method)(arguments...); });
  }

  nb::object run(const Node& node) const {
    const auto size = [&](Size s) { return evaluate(s); };
    const auto bound = [&](std::optional<Size> s) { return s ? evaluate(*s) : nb::none(); };
    const auto margin = [&](Margin m) { return nb::make_tuple(size(m.before), size(m.after)); };
    const auto same = [](auto number) { return number; };
    const auto call = [&](const char* method, const auto&... arguments) {
      return tell(method, arrays[node.operands[0]], arguments...);
    };
    const Visitor steps{
        [&](const step::Input& s) -> nb::object { return inputs[s.index]; },
        [&](const step::Reshape& s) { return call("reshape", list_of(s.shape, size)); },
        [&](const step::Permute& s) { return call("permute", list_of(s.axes, same)); },
        [&](const step::Slice& s) {
          return call("slice", s.axis, bound(s.start), bound(s.stop), s.stride);
        },
        [&](const step::Broadcast& s) { return call("broadcast", list_of(s.shape, size)); },
        [&](const step::Window& s) { return call("window", s.axis, size(s.size), size(s.stride)); },
        [&](const step::Pad& s) {
          return call("pad", list_of(s.margins, margin), to_str(to_string(s.mode)),
                      element_of(s, node.dtype));
        },
        [&](const step::Roll& s) { return call("roll", s.axis, size(s.shift)); },
        [&](const step::Concatenate& s) {
          const auto array = [&](int id) { return arrays[id]; };
          return tell("concatenate", list_of(node.operands, array), s.axis);
        },
        [](const step::Take&) -> nb::object { fail("take runs only on arrays in memory"); },
        [&](const step::Convert& s) {
          return call("convert", to_str(to_string(s.dtype)), list_of(s.scale, same),
                      list_of(s.bias, same), std::max(s.axis, 0));
        }};
    return std::visit(steps, node.step);
  }
};

bool makes_memory(const Step& s) {
  return std::holds_alternative<step::Pad>(s) || std::holds_alternative<step::Roll>(s) ||
         std::holds_alternative<step::Concatenate>(s) || std::holds_alternative<step::Convert>(s);
}

nb::object interpret(const TracedChain& traced, nb::handle host, nb::handle inputs, bool copies) {
  const Chain& chain = traced.chain;
  const SmallVector<int> uses = chain.use_counts();
  // Reshapes after the copy are views, where before it they might copy too.
  const int copied = copies ? chain.before_last_reshapes(chain.result()) : -1;
  Interpreter interpreter{traced, host, inputs};
  size_t assumed = 0;
  const auto assume_up_to = [&](size_t count) {
    for (; assumed < count; ++assumed) {
      interpreter.tell("assume", interpreter.evaluate(chain.symbols()->assumptions()[assumed]));
    }
  };
  for (int id = 0; id < uses.size(); ++id) {
    const Node& node = chain.nodes()[id];
    assume_up_to(node.assumption_count);
    nb::object array = uses[id] > 0 ? interpreter.run(node) : nb::none();
    if (id == copied) array = interpreter.tell("copy", array, makes_memory(node.step));
    interpreter.arrays.push_back(std::move(array));
  }
  if (chain.symbols() != nullptr) assume_up_to(chain.symbols()->assumptions().size());
  return interpreter.arrays.back();
}

}  // namespace

void bind_chain(nb::module_& module) {
  const auto start = [](TracedChain* self, nb::handle hint) {
    const auto sizing = hint.is_none() ? Chain::Sizing::Concrete : Chain::Sizing::Symbolic;
    new (self) TracedChain{Chain(sizing), nb::borrow(hint)};
  };
  nb::class_<TracedChain>(module, "Chain")
      .def("__init__", start, nb::arg().none() = nb::none())
      .def("__str__", [](const TracedChain&) { return "fuse"; })
      .def("add_input", add_input)
      .def("add_op", add_op, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def("describe", describe)
      .def("set_result",
           [](TracedChain& self, int id) {
             self.chain.set_result({self.chain, id});
           })
      .def("interpret", interpret)
      .def_prop_ro("footprint", [](const TracedChain& self) { return self.chain.footprint(); });
  module.def("promise", promise_of, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace restride::python
