// Random calls of each dense op, with what the oracle says that they mean.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "restride/arguments.hpp"
#include "restride/plan.hpp"
#include "support/oracle.hpp"
#include "support/random.hpp"

namespace restride::test {

// An argument as a caller gives it. The alternatives match those of the op table's Argument.
using Given = std::variant<std::monostate, int64_t, Dims, std::string, Sizes, Margins, Scalar>;

// A call with all but its tensors and options bound, both as an op and as its twin in `plan`.
// A view op has no twin, and ignores the options.
struct Call {
  std::string name;
  std::vector<Given> arguments;  // One for each of the op's parameters.
  std::function<Tensor(const std::vector<Tensor>&, const Options&)> op;
  std::function<Plan(const std::vector<TensorSpec>&, const PlanOptions&)> plan = {};
};

std::string describe(const Call& call);

// A dense call for inputs of certain shapes. It means: join the inputs if they are a list, apply
// any Convert, and then apply the definition.
struct DenseCall {
  Call call;
  std::vector<Dims> shapes;
  oracle::Definition definition;
  int64_t padding = 0;
  std::optional<oracle::Join> join = {};

  // The shape that a Convert's axis refers to.
  const Dims& converted_shape() const { return join ? join->shape : shapes[0]; }
};

// The ops that the functions below know. They throw std::invalid_argument for any other name.
std::vector<std::string_view> dense_op_names();

// A small, valid call, whose result will have this dtype. Now and then it is empty.
DenseCall random_call(Random& random, std::string_view op, DType dtype);

// The same for an input of this shape, if the op can take one. In a list it may stand anywhere.
std::optional<DenseCall> random_call(Random& random, std::string_view op, DType dtype,
                                     const Dims& shape);

// `block` has one number per spatial axis.
DenseCall depth_to_space_call(const Dims& shape, const Dims& block, Layout layout, Order order);
DenseCall space_to_depth_call(const Dims& shape, const Dims& block, Layout layout, Order order);
DenseCall rearrange_call(const oracle::Pattern& pattern);
DenseCall copy_call(const Dims& shape);
DenseCall pad_call(const Dims& shape, const Margins& margins, PadMode mode, int64_t padding);
// A negative axis counts from the end.
DenseCall concatenate_call(const std::vector<Dims>& shapes, int64_t axis);
DenseCall stack_call(const Dims& shape, int64_t count, int64_t axis);

// Small sizes, and now and then a 0.
Dims random_shape(Random& random, int64_t rank);

// Factors with these extents, grouped at random on both sides and permuted.
oracle::Pattern random_pattern(Random& random, const Dims& extents);

// A pattern that splits the axes of this shape, and has `new_factors` only on its right.
oracle::Pattern random_pattern_for(Random& random, const Dims& shape, int64_t new_factors = 0);

// The pattern as a caller writes it.
struct WrittenPattern {
  std::string text;
  Sizes sizes;
};
WrittenPattern write(const oracle::Pattern& pattern);

}  // namespace restride::test
