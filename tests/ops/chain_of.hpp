// The library's chain of steps for a generated chain of ops, and ways to run one.
#pragma once

#include "ops/fuse.hpp"
#include "support/chains.hpp"
#include "support/helpers.hpp"
#include "support/table_arguments.hpp"

namespace restride::test {

// The same calls on inputs of these shapes.
inline Chain chain_of(const ChainCase& c, const std::vector<Dims>& shapes,
                      Chain::Sizing sizing = Chain::Sizing::Concrete) {
  Chain chain(sizing);
  std::vector<Value> inputs;
  for (const PlacedInput& x : c.inputs) {
    inputs.push_back(chain.add_input(x.dtype, shapes[inputs.size()]));
  }
  chain.set_results(c.evaluate(inputs, [](const Link& link, const std::vector<Value>& operands) {
    const Op& op = find_op(link.call.call.name);
    const std::vector<Argument> arguments = table_arguments(link.call.call.arguments);
    if (op.list_steps != nullptr) return add_list_call(op, operands[0], arguments)[link.call.part];
    return add_call(op, {operands, link.call.join.has_value()}, arguments, link.convert);
  }));
  return chain;
}

inline std::vector<Dims> input_shapes(const ChainCase& c) {
  std::vector<Dims> shapes;
  shapes.reserve(c.inputs.size());
  for (const PlacedInput& x : c.inputs) shapes.push_back(x.placement.shape);
  return shapes;
}

inline Tensor run_chain(Chain chain, const std::vector<Tensor>& xs) {
  std::vector<TensorSpec> specs;
  specs.reserve(xs.size());
  for (const Tensor& x : xs) specs.push_back(x.spec());
  return run_plan(plan_fused(std::move(chain), specs, {}), xs);
}

}  // namespace restride::test
