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

// One of the call's inputs, or else a number.
struct GivenTensor {
  int input = -1;
  double number = 0;
};

// An argument as a caller gives it. The alternatives match those of the op table's Argument.
using Given =
    std::variant<std::monostate, int64_t, Dims, std::string, Sizes, Margins, Scalar, GivenTensor>;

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
  Scalar padding = {};  // An int64_t, or a colour.
  std::optional<oracle::Join> join = {};

  // Indices, scales or zero points that suit the call. They follow its input, and may be reordered.
  std::vector<oracle::Array> operands = {};
  // The definition for other operands than those.
  std::function<oracle::Definition(const std::vector<oracle::Array>& inputs)> define = {};
  // What quantize and dequantize then make of the elements, and in which dtype.
  std::function<oracle::Array(const oracle::Array& x, const std::vector<oracle::Array>& inputs)>
      compute = {};
  std::optional<DType> computed_dtype = {};

  // An op that gives a list stands here for one part of it. These are the calls for all of them.
  int part = 0;
  std::vector<DenseCall> parts = {};

  // The shape that a Convert's axis refers to.
  const Dims& converted_shape() const { return join ? join->shape : shapes[0]; }
};

// The ops that the functions below know. They throw std::invalid_argument for any other name.
std::vector<std::string_view> dense_op_names();

// Whether the op takes further tensors as arguments, and whether it needs a dtype that converts.
bool has_operands(std::string_view op);
bool computes(std::string_view op);

// A small, valid call for an input that has this dtype, once converted. Now and then it is empty.
DenseCall random_call(Random& random, std::string_view op, DType dtype);

// The same for an input of this shape, if the op can take one. In a list it may stand anywhere.
std::optional<DenseCall> random_call(Random& random, std::string_view op, DType dtype,
                                     const Dims& shape);

// `block` has one number per spatial axis.
DenseCall depth_to_space_call(const Dims& shape, const Dims& block, Layout layout, Order order);
DenseCall space_to_depth_call(const Dims& shape, const Dims& block, Layout layout, Order order);
DenseCall rearrange_call(const oracle::Pattern& pattern);
DenseCall copy_call(const Dims& shape);
DenseCall pad_call(const Dims& shape, const Margins& margins, PadMode mode, const Scalar& padding);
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
