// Copies within a device, and between two.
#include "base/check.hpp"
#include "ops/call.hpp"
#include "ops/plan_builder.hpp"
#include "restride/ops.hpp"
#include "runtime/tensor.hpp"

namespace restride {

Plan plan::copy(const TensorSpec& x, const PlanOptions& options) {
  return in_call([&] { return text("copy of {}", x.shape()); },
                 [&] { return plan_map("copy", x, identity_map(x.shape()), options); });
}

Tensor copy(const Tensor& x, const Options& options) {
  return execute(plan::copy(x.spec(), planning(options)), x, options);
}

Tensor Tensor::to(const Device& target, void* stream) const {
  if (&target == &device()) return *this;
  if (&target != &host() && &device() != &host()) return to(host(), stream).to(target, stream);
  const Tensor packed = spec_.is_contiguous() ? *this : copy(*this, {.stream = stream});
  Tensor result = allocate_tensor(TensorSpec(dtype(), shape(), target), stream);
  if (spec_.byte_count() == 0) return result;
  if (&target == &host()) {
    device().download(packed.address(), result.address().pointer(), spec_.byte_count(), stream);
  } else {
    target.upload(packed.address().pointer(), result.address(), spec_.byte_count(), stream);
  }
  return result;
}

}  // namespace restride
