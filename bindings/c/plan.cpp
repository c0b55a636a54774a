#include "plan.hpp"

#include "arguments.hpp"
#include "ops/fuse.hpp"

namespace restride::c {
namespace {

// One struct of options may serve both planning and running. Any other conversion would be ignored.
const Plan& plan_to_run(const restride_plan* plan, const restride_options* options) {
  const restride_convert* convert = convert_in(options);
  if (!required(plan, "plan").converts.contains(convert) && convert != nullptr) {
    fail("options->convert is not the one that the plan was made with, and a run cannot change it");
  }
  return plan->plan;
}

}  // namespace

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
    std::set<const restride_convert*> converts = required(last, "last").converts;
    converts.insert(convert_in(options));
    for (const restride_plan* first : to_span(firsts, count, "firsts")) {
      plans.push_back(first != nullptr ? &first->plan : nullptr);
      if (first != nullptr) converts.insert(first->converts.begin(), first->converts.end());
    }
    const restride::Plan joined = join_plans(plans, last->plan, plan_options(out, options));
    made = new restride_plan{joined, (firsts[0] != nullptr ? firsts[0] : last)->like, converts};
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
  return guarded([&] { run(plan_to_run(plan, options), x, std::nullopt, out, options); });
}

restride_status restride_plan_run_list(const restride_plan* plan, const DLTensor* xs, int count,
                                       const DLTensor* out, const restride_options* options) {
  return guarded([&] { run(plan_to_run(plan, options), xs, count, out, options); });
}

void restride_plan_destroy(restride_plan* plan) { delete plan; }
