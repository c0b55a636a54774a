// Chains of steps: built op by op from Python, and run on a host library's own ops.
#include <vector>

#include "base/check.hpp"
#include "base/numbers.hpp"
#include "gil.hpp"
#include "library.hpp"
#include "ops/call.hpp"
#include "steps/conversion.hpp"

namespace restride::python {
namespace {

using Kind = Expression::Kind;

// Growing to so many costs as much as tracing an op.
constexpr int kUsualNodes = 32;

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

template <class Range, class Each>
nb::list list_of(const Range& items, const Each& each) {
  nb::list list;
  for (const auto& item : items) list.append(each(item));
  return list;
}

// From the number of a node, or a list of them.
SmallVector<Value> values_in(TracedChain& self, nb::handle ids) {
  if (!PyList_Check(ids.ptr())) return {Value(self.chain, nb::cast<int>(ids))};
  SmallVector<Value> values;
  const nb::tuple held(ids);
  for (const nb::handle id : items_in(held)) values.push_back({self.chain, nb::cast<int>(id)});
  return values;
}

nb::object add_op(TracedChain& self, nb::handle name, nb::handle x, const nb::tuple& values,
                  const nb::tuple& options, nb::handle like) {
  const bool is_several = PyList_Check(x.ptr());
  const Op& op = to_op(name, is_several);
  const bool is_list = is_several && !has_operands(op);
  const SmallVector<Value> inputs = values_in(self, x);
  check_input_count(inputs.size());
  const std::optional<Convert> convert = to_convert(options[1]);
  const ArgumentReader reader{
      inputs[0].rank(), convert ? Py_None : like,
      [&](nb::handle value, std::string_view what) { return to_size(self, value, what); }};
  const std::vector<Argument> arguments = reader.read(op, values);
  if (op.list_steps != nullptr) {
    return list_of(add_list_call(op, inputs[0], arguments), [](Value part) { return part.id(); });
  }
  return nb::int_(add_call(op, {Values(inputs), is_list}, arguments, convert).id());
}

// What the caller may rely on, after the refusals that do not depend on the input.
const char* promise_of(nb::handle name, nb::handle x, const nb::tuple& options) {
  if (!PyUnicode_Check(name.ptr())) return "copy";
  const bool is_list = PyList_Check(x.ptr());
  const Op& op = to_op(name, is_list);
  const auto copies = [&] {
    return must_copy(op, is_list, !options[0].is_none(), !options[1].is_none(),
                     to_copy(options[2]));
  };
  if (in_call([&] { return std::string(op.name); }, copies)) return "copy";
  return op.promise == Promise::ContiguousViewOrCopy ? "contiguous" : "view";
}

// A padding value as a number that the dtype holds exactly, or else as bytes.
nb::object element_of(const Scalar& value, const std::vector<std::byte>& element, DType dtype) {
  if (!is_integer(dtype) && SourceTypes::index_of(dtype) >= 0) {
    return nb::float_(load_number(dtype, element.data()));
  }
  if (const auto* number = std::get_if<double>(&value)) {
    return is_integer(dtype) ? nb::object(nb::int_(nb::float_(*number))) : nb::cast(*number);
  }
  if (const auto* whole = std::get_if<int64_t>(&value)) return nb::int_(*whole);
  if (const auto* whole = std::get_if<uint64_t>(&value)) return nb::int_(*whole);
  return nb::bytes(element.data(), element.size());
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
    return invoke(host.attr(method), arguments...);
  }

  // A fill is one more index of the axis, which all that are out of range stand for.
  nb::object take(const step::Take& s, const Node& node) const {
    nb::object x = arrays[node.operands[0]];
    if (s.fill) {
      nb::list margins;
      for (int axis = 0; axis < node.shape.size(); ++axis) {
        margins.append(nb::make_tuple(0, axis == s.axis ? 1 : 0));
      }
      x = tell("pad", x, margins, "constant", element_of(*s.fill, s.element, node.dtype));
    }
    return tell("take", x, arrays[node.operands[1]], s.axis, s.fill.has_value());
  }

  nb::object convert(const step::Convert& s, const Node& node) const {
    const nb::object& x = arrays[node.operands[0]];
    if (s.formula <= Formula::Multiply && !s.takes_scale) {
      const auto same = [](double number) { return number; };
      return tell("convert", x, to_str(s.dtype), list_of(s.scale, same), list_of(s.bias, same),
                  std::max(s.axis, 0));
    }
    const bool divides = s.formula == Formula::Divide || s.formula == Formula::Quantize;
    const nb::object scale = s.takes_scale ? arrays[node.operands[1]] : nb::float_(scale_at(s, 0));
    const double zero = s.formula == Formula::Multiply ? 0 : bias_at(s, 0);
    return tell("requantize", x, divides ? "quantize" : "dequantize", to_str(s.dtype), scale,
                s.takes_bias ? arrays[node.operands.back()] : nb::float_(zero));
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
                      element_of(s.value, s.element, node.dtype));
        },
        [&](const step::Roll& s) { return call("roll", s.axis, size(s.shift)); },
        [&](const step::Concatenate& s) {
          const auto array = [&](int id) { return arrays[id]; };
          return tell("concatenate", list_of(node.operands, array), s.axis);
        },
        [&](const step::Take& s) { return take(s, node); },
        [&](const step::Convert& s) { return convert(s, node); }};
    return std::visit(steps, node.step);
  }
};

bool makes_memory(const Step& s) {
  return std::holds_alternative<step::Pad>(s) || std::holds_alternative<step::Roll>(s) ||
         std::holds_alternative<step::Concatenate>(s) || std::holds_alternative<step::Take>(s) ||
         std::holds_alternative<step::Convert>(s);
}

nb::list interpret(const TracedChain& traced, nb::handle host, nb::handle inputs, bool copies) {
  const Chain& chain = traced.chain;
  const SmallVector<int> uses = chain.use_counts();
  // Reshapes after the copy are views, where before it they might copy too.
  const bool has_one = chain.results().size() == 1;
  const int copied = copies && has_one ? chain.before_last_reshapes(chain.result()) : -1;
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
  return list_of(chain.results(), [&](int id) {
    const nb::object& result = interpreter.arrays[id];
    return copies && !has_one ? interpreter.tell("copy", result, false) : result;
  });
}

}  // namespace

void bind_chain(nb::module_& module) {
  const auto node = [](const TracedChain& c, int id) -> const Node& {
    return c.chain.nodes().at(id);
  };
  nb::class_<TracedChain>(module, "Chain")
      .def("__init__",
           [](TracedChain* self) {
             new (self) TracedChain{Chain()};
             self->chain.reserve(kUsualNodes);
           })
      .def_static("symbolic",
                  [](const nb::object& hint) {
                    return TracedChain{Chain(Chain::Sizing::Symbolic), hint};
                  })
      .def_static("sparse", [] { return TracedChain{Chain(Chain::Sizing::Sparse)}; })
      .def("__str__", [](const TracedChain&) { return "fuse"; })
      .def("add_input", add_input)
      .def("add_op", add_op)
      .def("dtype", [=](const TracedChain& c, int id) { return to_str(node(c, id).dtype); })
      .def("shape", [=](const TracedChain& c, int id) { return to_tuple(node(c, id).shape); })
      .def("set_results",
           [](TracedChain& c, nb::handle x) { c.chain.set_results(values_in(c, x)); })
      .def("interpret", interpret)
      .def("explain", [](const TracedChain& c) { return to_str(c.plan.explain()); });
  module.def("promise", promise_of);
}

}  // namespace restride::python
