// Walks the op table. An op that the oracle or the generators lack fails here.
#include <algorithm>

#include "support/examples.hpp"
#include "support/helpers.hpp"
#include "support/table_arguments.hpp"

namespace restride::test {
namespace {

void expect_result(const Tensor& y, const oracle::Array& answer) {
  EXPECT_EQ(y.dtype(), answer.dtype);
  EXPECT_EQ(y.shape(), answer.shape);
  EXPECT_TRUE(packed_bytes(y) == answer.bytes);
}

void expect_promise_kept(const Op& op, const Tensor& x, const Tensor& y) {
  const bool is_view = y.owner() == x.owner();
  EXPECT_TRUE(is_view ? op.may_view() : op.may_copy());
  EXPECT_EQ(y.access() == Access::ReadOnly, op.promise == Promise::ReadOnlyView);
  if (!is_view || op.promise == Promise::ContiguousViewOrCopy) {
    EXPECT_TRUE(y.spec().is_contiguous());
  }
}

void check_example(const Op& op, const Example& example) {
  SCOPED_TRACE(example.text);
  ASSERT_EQ(example.arguments.size(), op.parameters().size());
  std::vector<Tensor> xs;
  std::vector<TensorSpec> specs;
  for (const oracle::Array& input : example.inputs) {
    xs.push_back(upload(input.bytes, input.placement(), input.dtype, host()));
    specs.push_back(xs.back().spec());
  }
  const std::vector<Argument> arguments = table_arguments(example.arguments);
  const std::vector<Tensor> ys = op.list_steps != nullptr
                                     ? call_list_op(op, xs[0], arguments)
                                     : std::vector{call_op(op, {xs, example.is_list}, arguments,
                                                           {.convert = example.convert})};
  const Plan plan = plan_op(op, {specs, example.is_list}, arguments, {.convert = example.convert});
  EXPECT_EQ(plan.dense_shape(), example.dense_shape);
  std::vector<Tensor> outs;
  for (const TensorSpec& out : plan.outputs())
    outs.push_back(Tensor::empty(out.dtype(), out.shape()));
  plan.run(xs, outs);

  const std::vector answers = example.parts.empty() ? std::vector{example.result} : example.parts;
  ASSERT_TRUE(ys.size() == answers.size() && outs.size() == answers.size());
  for (size_t i = 0; i < answers.size(); ++i) {
    expect_result(ys[i], answers[i]);
    expect_promise_kept(op, xs[0], ys[i]);
    expect_result(outs[i], answers[i]);
  }
}

}  // namespace

TEST(Table, EveryOpGivesTheOraclesAnswer) {
  for (const Op* op : all_ops()) {
    for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
      Random random(seed);
      check_example(*op, random_example(random, op->name, int16, seed % 2 == 1));
    }
  }
}

TEST(Table, HasEveryOpThatTheOracleKnows) {
  for (const std::string_view name : dense_op_names()) EXPECT_EQ(find_op(name).name, name);
  EXPECT_REFUSED(find_op("transpose"), "there is no op named 'transpose'");
  Random random(0);
  EXPECT_THROW(random_example(random, "transpose", int16), std::invalid_argument);
}

TEST(Table, DescribesEveryOpAndParameter) {
  for (const Op* op : all_ops()) {
    SCOPED_TRACE(op->name);
    EXPECT_EQ(&find_op(op->name), op);
    EXPECT_FALSE(op->summary.empty());
    EXPECT_EQ(op->steps == nullptr && op->list_steps == nullptr, op->takes == Takes::Indices);
    for (const Parameter& parameter : op->parameters()) EXPECT_FALSE(parameter.help.empty());
    Random random(0);
    const Example example = random_example(random, op->name, int16);
    const std::string call = describe_call(*op, "[2, 3]", table_arguments(example.arguments));
    EXPECT_TRUE(call.starts_with(std::string(op->name) + " of [")) << call;
  }
}

TEST(Table, SaysWhatToWriteForABareNumber) {
  EXPECT_REFUSED(refuse_bare_block(find_op("split").slots[0], 3), "or parts=3 for so many");
  EXPECT_REFUSED(refuse_bare_block(find_op("quantize").slots[2], 8), "a size for each axis");
  EXPECT_REFUSED(refuse_bare_block(find_op("batch_to_space").slots[0], 2), "[2, 2] for two");
}

}  // namespace restride::test
