// The ops that trade space for batch, with padding and cropping.
#include "geometry/batch_space.hpp"

#include "base/check.hpp"
#include "ops/call.hpp"
#include "ops/plan_builder.hpp"
#include "ops/scalar.hpp"
#include "restride/ops.hpp"

namespace restride {
namespace {

using MakeMap = BoxedMap (*)(const Dims&, const Dims&, const Margins&);

Plan plan_boxes(std::string_view op, MakeMap make_map, const TensorSpec& x, const Dims& block,
                const Margins& margins, const Scalar& value, const PlanOptions& options) {
  const auto call = [&] { return text("{} of {}, block {}", op, x.shape(), block); };
  return in_call(call, [&] {
    const BoxedMap map = make_map(x.shape(), block, margins);
    PlanBuilder builder(op, x, map.to_shape, options);
    const std::vector<std::byte> filler = encode_scalar(value, builder.output().dtype());
    for (const Box& box : map.copies) builder.copy(box.factors, box.from_origin, box.to_origin);
    for (const Box& box : map.fills) builder.fill(box.factors, box.to_origin, filler);
    return builder.finish();
  });
}

}  // namespace

Plan plan::space_to_batch(const TensorSpec& x, const Dims& block, const Margins& paddings,
                          const Scalar& value, const PlanOptions& options) {
  return plan_boxes("space_to_batch", space_to_batch_map, x, block, paddings, value, options);
}

Plan plan::batch_to_space(const TensorSpec& x, const Dims& block, const Margins& crops,
                          const PlanOptions& options) {
  return plan_boxes("batch_to_space", batch_to_space_map, x, block, crops, {}, options);
}

Tensor space_to_batch(const Tensor& x, const Dims& block, const Margins& paddings,
                      const Scalar& value, const Options& options) {
  return execute(plan::space_to_batch(x.spec(), block, paddings, value, planning(options)), x,
                 options);
}

Tensor batch_to_space(const Tensor& x, const Dims& block, const Margins& crops,
                      const Options& options) {
  return execute(plan::batch_to_space(x.spec(), block, crops, planning(options)), x, options);
}

}  // namespace restride
