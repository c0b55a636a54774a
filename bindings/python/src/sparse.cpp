// What a chain does to sparse tensors, as stages that restride/_coo.py runs.
#include "base/check.hpp"
#include "call.hpp"
#include "plan/index_stages.hpp"

namespace restride::python {
namespace {

nb::object to_python(IndexStage&& stage) {
  const Visitor cases{[](Regrouping& regrouping) { return nb::cast(std::move(regrouping)); },
                      [](const IndexShift& shift) -> nb::object {
                        return nb::make_tuple(shift.axis, shift.flips, shift.offset, shift.period,
                                              shift.divisor);
                      },
                      [](IndexSelection& selection) { return nb::cast(selection); }};
  return std::visit(cases, stage);
}

nb::tuple plan_move(nb::handle name, const nb::list& inputs, bool is_list,
                    const nb::tuple& values) {
  const Op& op = to_op(name, is_list);
  Chain chain(Chain::Sizing::Sparse);
  std::vector<Value> xs;
  for (const nb::handle x : inputs) {
    xs.push_back(chain.add_input(to_dtype(x[0]), to_dims(x[1], "shape")));
  }
  const nb::object dtype = inputs[0][0][2];
  const auto arguments = ArgumentReader{xs[0].rank(), dtype}.read(op, values);
  chain.set_result(add_call(op, {xs, is_list}, {arguments.data(), op.parameters().size()}, {}));
  SparseMove move =
      in_call([&] { return std::string(op.name); }, [&] { return plan_sparse_move(chain); });
  nb::list parts;
  for (SparsePart& part : move.parts) {
    nb::list stages;
    for (IndexStage& stage : part.stages) stages.append(to_python(std::move(stage)));
    parts.append(nb::make_tuple(part.input, stages));
  }
  return nb::make_tuple(parts, to_tuple(move.shape), move.longest_axis, move.keeps_order);
}

}  // namespace

void bind_sparse(nb::module_& module) {
  nb::class_<Regrouping>(module, "Regrouping").def_prop_ro("new_shape", [](const Regrouping& self) {
    return to_tuple(self.new_shape());
  });
  module.def("plan_sparse_move", plan_move);
}

}  // namespace restride::python
