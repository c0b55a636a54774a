#include "plan.hpp"

#include "arguments.hpp"
#include "ops/fuse.hpp"

namespace restride::c {

void run(const Plan& plan, const DLTensor* x, std::optional<int> count, const DLTensor* out,
         const restride_options* options) {
  const RunSettings settings(options);
  if (!count) return plan.run(to_tensor(x, "x"), to_tensor(out, "out"), settings.options());
  plan.run(read_each(to_tensor, x, *count), to_tensor(out, "out"), settings.options());
}

}  // namespace restride::c

using namespace restride::c;

restride_status restride_plan_join(restride_plan* const* firsts, int count,
                                   const restride_plan* last, const DLTensor* out,
                                   const restride_options* options, restride_plan** plan) {
  // `plan` may point into `firsts`, so it is written last.
  restride_plan* made = nullptr;
  const restride_status status = guarded([&] {
    required(plan, "plan");
    std::vector<const restride::Plan*> plans;
    for (const restride_plan* first : to_span(firsts, count, "firsts")) {
      plans.push_back(first != nullptr ? &first->plan : nullptr);
    }
    const restride::Plan joined =
        join_plans(plans, required(last, "last").plan, plan_options(out, options));
    made = new restride_plan{joined, (firsts[0] != nullptr ? firsts[0] : last)->like};
  });
  if (plan != nullptr) *plan = made;
  return status;
}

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
  return guarded([&] { run(required(plan, "plan").plan, x, std::nullopt, out, options); });
}

restride_status restride_plan_run_list(const restride_plan* plan, const DLTensor* xs, int count,
                                       const DLTensor* out, const restride_options* options) {
  return guarded([&] { run(required(plan, "plan").plan, xs, count, out, options); });
}

void restride_plan_destroy(restride_plan* plan) { delete plan; }
