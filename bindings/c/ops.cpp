#include "ops.hpp"

#include "plan.hpp"

namespace restride::c {
namespace {

Plan plan_of(const OpCall& call, const DLTensor* out, const restride_options* options) {
  const PlanOptions planning = plan_options(out, options);
  if (!call.count) return plan_op(call.op, to_spec(call.x, "x"), call.arguments(), planning);
  return plan_op(call.op, read_each(to_spec, call.x, *call.count), call.arguments(), planning);
}

}  // namespace

restride_status forward(std::string_view op_name, Words words, const DLTensor* out,
                        const restride_options* options, restride_shape* dense_shape) {
  return guarded([&] {
    required(out, "out");
    const OpCall call(op_name, words, options);
    const Plan plan = plan_of(call, out, options);
    run(plan, call.x, call.count, out, options);
    if (dense_shape != nullptr) store(plan.dense_shape(), *dense_shape);
  });
}

restride_status forward(std::string_view op_name, Words words, const DLTensor* out,
                        const restride_options* options, restride_plan** plan) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    const OpCall call(op_name, words, options);
    const Plan made = plan_of(call, out, options);
    *plan = new restride_plan{
        made, {nullptr, call.x->device, 0, call.x->dtype, {}, {}, 0}, {convert_in(options)}};
  });
}

restride_status forward(std::string_view op_name, Words words, restride_view* view) {
  return guarded([&] {
    const OpCall call(op_name, words, nullptr);
    const Tensor result =
        call_op(call.op, to_tensor(call.x, "x"), call.arguments(), {.copy = false});
    describe(result.spec(), *call.x, required(view, "view"));
    // DLPack's offset is unsigned, and a view may start below its input's data.
    const Address address = result.address();
    view->tensor.data = address.offset < 0 ? address.pointer() : address.handle;
    view->tensor.byte_offset = address.offset < 0 ? 0 : address.offset;
  });
}

}  // namespace restride::c
