#include "plan.hpp"

namespace restride::c {

PlanOptions plan_options(const DLTensor* out, const restride_options* options) {
  PlanOptions result{.convert = to_convert(options)};
  if (out != nullptr) result.out = to_spec(out, "out");
  return result;
}

restride_status run_once(restride_status planned, restride_plan* plan, const DLTensor* x,
                         const DLTensor* out, const restride_options* options,
                         restride_shape* dense_shape) {
  if (planned != RESTRIDE_OK) return planned;
  const restride_status status = restride_plan_run(plan, x, out, options);
  if (status == RESTRIDE_OK && dense_shape != nullptr) {
    store(plan->plan.dense_shape(), *dense_shape);
  }
  restride_plan_destroy(plan);
  return status;
}

}  // namespace restride::c

using namespace restride::c;

restride_status restride_plan_output(const restride_plan* plan, restride_view* output) {
  return guarded([&] {
    const restride_plan& made = required(plan, "plan");
    describe(made.plan.output(), made.like, required(output, "output"));
  });
}

restride_status restride_plan_dense_shape(const restride_plan* plan, restride_shape* dense_shape) {
  return guarded([&] {
    store(required(plan, "plan").plan.dense_shape(), required(dense_shape, "dense_shape"));
  });
}

restride_status restride_plan_explain(const restride_plan* plan, const char** text) {
  return guarded([&] {
    const restride_plan& made = required(plan, "plan");
    std::call_once(made.explained, [&] { made.explanation = made.plan.explain(); });
    required(text, "text") = made.explanation.c_str();
  });
}

restride_status restride_plan_run(const restride_plan* plan, const DLTensor* x, const DLTensor* out,
                                  const restride_options* options) {
  return guarded([&] {
    const RunSettings settings(options);
    required(plan, "plan").plan.run(to_tensor(x, "x"), to_tensor(out, "out"), settings.options());
  });
}

void restride_plan_destroy(restride_plan* plan) { delete plan; }
