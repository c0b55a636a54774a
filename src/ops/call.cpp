#include "ops/call.hpp"

#include "base/check.hpp"
#include "runtime/tensor.hpp"

namespace restride {
namespace {

Tensor output_for(const Plan& plan, const Options& options) {
  if (options.out) return *options.out;
  if (options.allocate) return options.allocate(plan.output());
  return allocate_tensor(plan.output(), options.stream);
}

}  // namespace

PlanOptions planning(const Options& options) {
  if (options.copy == false) {
    fail("copy = false: only rearrange, reshape and flatten can return a view");
  }
  PlanOptions result;
  if (options.out) result.out = options.out->spec();
  result.convert = options.convert;
  result.kernel = options.kernel;
  return result;
}

Tensor execute(const Plan& plan, const Tensor& x, const Options& options) {
  Tensor out = output_for(plan, options);
  plan.run(x, out, {options.executor, options.stream, options.check_indices});
  return out;
}

}  // namespace restride
