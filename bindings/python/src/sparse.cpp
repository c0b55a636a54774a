// What a chain does to sparse tensors, as stages that restride/_coo.py runs.
#include "ops/sparse.hpp"

#include "base/check.hpp"
#include "gil.hpp"
#include "library.hpp"

namespace restride::python {
namespace {

nb::object to_python(const IndexStage& stage) {
  const Visitor cases{[](const auto& opaque) { return nb::cast(opaque); },
                      [](const IndexShift& s) -> nb::object {
                        return nb::make_tuple(s.axis, s.flips, s.offset, s.period, s.divisor);
                      }};
  return std::visit(cases, stage);
}

nb::tuple plan_move(const char* op, const TracedChain& traced) {
  const SparseMove move =
      in_call([&] { return std::string(op); }, [&] { return plan_sparse_move(traced.chain); });
  nb::list parts;
  for (const SparsePart& part : move.parts) {
    nb::list stages;
    for (const IndexStage& stage : part.stages) stages.append(to_python(stage));
    parts.append(nb::make_tuple(part.input, stages));
  }
  return nb::make_tuple(parts, to_tuple(move.shape), move.longest_axis, move.keeps_order);
}

template <class Work>
nb::object without_gil_if_large(int64_t entry_count, const Work& work) {
  std::optional<ReleasedGil> released;
  if (entry_count >= kLargeBytes / int64.size) released.emplace();
  const Tensor result = work();
  released.reset();
  return to_numpy(result);
}

nb::object of_columns(const Regrouping& self, const nb::tuple& arrays, int64_t count,
                      bool is_wide) {
  std::vector<Tensor> columns;
  for (const nb::handle array : arrays) columns.push_back(borrow_any(array).second);
  return without_gil_if_large(
      count, [&] { return regroup_columns(self, columns, count, is_wide ? int64 : int32); });
}

void into(const Regrouping& self, nb::handle indices, nb::handle out, bool check_indices) {
  const auto [library, x] = borrow_any(indices);
  const Tensor y = borrow_any(out).second;
  run(plan_regrouping("a sparse move", self, x.spec(), {.out = y.spec()}), {&x, 1}, {&y, 1},
      *library, indices, check_indices, true);
}

nb::object kept(const IndexSelection& self, nb::handle array) {
  const Tensor column = borrow_any(array).second;
  return without_gil_if_large(column.spec().element_count(),
                              [&] { return select_entries(self, column); });
}

}  // namespace

void bind_sparse(nb::module_& module) {
  nb::class_<Regrouping>(module, "Regrouping")
      .def_prop_ro("new_rank", [](const Regrouping& self) { return self.new_shape().size(); })
      .def("of_columns", of_columns)
      .def("into", into);
  nb::class_<IndexSelection>(module, "Selection")
      .def_ro("axis", &IndexSelection::axis)
      .def("kept", kept);
  module.def("plan_sparse_move", plan_move);
}

}  // namespace restride::python
