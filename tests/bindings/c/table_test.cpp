// Walks the op table through the C interface. An op that restride.h lacks fails here.
#include <map>

#include "dl_tensor.hpp"
#include "ops/table.hpp"
#include "support/cases.hpp"
#include "support/chains.hpp"
#include "support/examples.hpp"
#include "support/scalar_convert.hpp"

namespace restride::test {
namespace {

using oracle::Array;

// One argument of a C function: a pointer of any type, a number, or an operand.
struct CValue {
  CValue(const void* given) : pointer(given) {}
  CValue(int64_t given) : number(given) {}
  CValue(restride_operand given) : operand(given) {}

  template <class T>
  T as() const {
    if constexpr (std::is_pointer_v<T>) {
      return static_cast<T>(const_cast<void*>(pointer));
    } else if constexpr (std::is_same_v<T, restride_operand>) {
      return operand;
    } else {
      return static_cast<T>(number);
    }
  }

  const void* pointer = nullptr;
  int64_t number = 0;
  restride_operand operand{};
};
using CValues = std::vector<CValue>;
using CFunction = std::function<restride_status(const CValues&)>;

template <class... Parameters>
CFunction c_function(restride_status (*function)(Parameters...)) {
  return [function](const CValues& values) {
    if (values.size() != sizeof...(Parameters)) throw std::logic_error("another signature");
    return [&]<size_t... kPlace>(std::index_sequence<kPlace...>) {
      return function(values[kPlace].template as<Parameters>()...);
    }
    (std::index_sequence_for<Parameters...>());
  };
}

#define C_FUNCTION(name) \
  { #name, c_function(restride_##name) }
#define C_OP(name) C_FUNCTION(name), C_FUNCTION(plan_##name)

restride_status call_c(const std::string& name, CValues values, const CValues& last) {
  // clang-format off
  static const std::map<std::string, CFunction> functions = {
      C_OP(depth_to_space), C_OP(space_to_depth), C_OP(pixel_shuffle), C_OP(pixel_unshuffle),
      C_OP(channel_shuffle), C_OP(reorder_channels), C_OP(pad), C_OP(pad_colour), C_OP(roll),
      C_OP(space_to_batch), C_OP(batch_to_space), C_OP(copy), C_OP(rearrange), C_OP(rearrange_list),
      C_OP(repeat), C_OP(repeat_list), C_OP(reshape), C_OP(flatten), C_OP(concatenate), C_OP(stack),
      C_OP(expand_dims), C_OP(squeeze), C_OP(permute), C_OP(flip), C_OP(slice), C_OP(broadcast_to),
      C_OP(windows), C_OP(sparse_reshape), C_OP(sparse_rearrange), C_OP(split), C_OP(unstack),
      C_OP(take), C_OP(quantize), C_OP(dequantize)};
  // clang-format on
  if (!functions.contains(name)) throw std::logic_error("C lacks restride_" + name);
  values.insert(values.end(), last.begin(), last.end());
  return functions.at(name)(values);
}

DLDataType dl_type(DType dtype) {
  using Kind = DType::Kind;
  if (dtype == float8_e4m3fn || dtype == float8_e5m2) {
    return {static_cast<uint8_t>(dtype == float8_e5m2 ? 12 : 10), 8, 1};
  }
  const uint8_t code = dtype == bfloat16           ? kDLBfloat
                       : dtype.kind == Kind::Float ? kDLFloat
                       : dtype.kind == Kind::UInt  ? kDLUInt
                                                   : kDLInt;
  return {code, static_cast<uint8_t>(8 * dtype.size), 1};
}

DLTensor dl_over(Array& array) {
  return {array.bytes.data(),
          {kDLCPU, 0},
          array.shape.size(),
          dl_type(array.dtype),
          array.shape.begin(),
          nullptr,
          0};
}

Array blank_like(Array array) {
  for (std::byte& byte : array.bytes) byte = ~byte;
  return array;
}

// A call's inputs and arguments as a C caller writes them, and the memory that those point at.
class CCall {
 public:
  CCall(const Op& op, std::vector<DLTensor> inputs, bool is_list, const std::vector<Given>& given,
        const std::optional<Convert>& convert, DType result)
      : name_(op.name), inputs_(std::move(inputs)), values_{inputs_.data()} {
    if (is_list) values_.emplace_back(std::ssize(inputs_));
    if (is_list && op.takes == Takes::OneOrList) name_ += "_list";
    for (size_t i = 0; i < given.size(); ++i) add(op.parameters()[i], given[i], result);
    // The count of the parts comes with the outputs.
    if (name_ == "split") values_ = {values_[0], values_[1], values_[3]};
    if (!convert) return;
    convert_ = {dl_type(convert->dtype), convert->scale.data(),     std::ssize(convert->scale),
                convert->bias.data(),    std::ssize(convert->bias), convert->axis.value_or(0)};
    options.convert = &convert_;
  }

  restride_status call(const CValues& last) const { return call_c(name_, values_, last); }

  OwnedPlan plan(int64_t parts = 0) const {
    restride_plan* made = nullptr;
    EXPECT_OK(call_c(
        "plan_" + name_, values_,
        parts > 0 ? CValues{kNull, parts, &options, &made} : CValues{kNull, &options, &made}));
    return OwnedPlan(made);
  }

  restride_options options{};

 private:
  static constexpr const void* kNull = nullptr;

  void add(const Parameter& parameter, const Given& given, DType result) {
    const Visitor cases{
        [&](std::monostate) -> CValues {
          const bool is_list = parameter.type == Type::Block || parameter.type == Type::OneOrMore;
          return is_list ? CValues{kNull, int64_t{0}} : CValues{kNull};
        },
        [&](GivenTensor x) -> CValues {
          const DLTensor* tensor = x.input < 0 ? nullptr : &inputs_[x.input];
          return {name_ == "take" ? CValue(tensor) : restride_operand{tensor, x.number}};
        },
        [&](const int64_t& number) -> CValues {
          return {parameter.default_text == "" ? CValue(&number) : CValue(number)};
        },
        [](const Dims& numbers) -> CValues {
          return {numbers.begin(), int64_t{numbers.size()}};
        },
        [](const std::string& word) -> CValues { return {word.c_str()}; },
        [&](const Sizes& sizes) -> CValues {
          for (const AxisSize& size : sizes) sizes_.push_back({size.name.c_str(), size.size});
          return {sizes_.data(), std::ssize(sizes)};
        },
        [&](const Margins& margins) -> CValues {
          if (parameter.type == Type::BlockMargins) return {margins.data()};
          return {margins.data(), std::ssize(margins)};
        },
        [&](const Scalar& value) -> CValues {
          if (const auto* colour = std::get_if<std::vector<double>>(&value)) {
            name_ += "_colour";
            values_.pop_back();  // The mode.
            return {colour->data(), std::ssize(*colour)};
          }
          oracle::narrow(static_cast<float>(std::get<int64_t>(value)), result, element_.data());
          return {element_.data()};
        }};
    for (const CValue& value : std::visit(cases, given)) values_.push_back(value);
  }

  std::string name_;
  std::vector<DLTensor> inputs_;
  CValues values_;
  std::vector<restride_size> sizes_;
  std::array<std::byte, 8> element_{};
  restride_convert convert_{};
};

void expect_plan_makes(const restride_plan* plan, const std::vector<DLTensor>& inputs,
                       const Array& answer) {
  restride_view output;
  ASSERT_EQ(restride_plan_output(plan, &output), RESTRIDE_OK);
  ASSERT_EQ(dims_of(output.shape, output.tensor.ndim), answer.shape);
  Array result = blank_like(answer);
  output.tensor.data = result.bytes.data();
  EXPECT_OK(restride_plan_run_list(plan, inputs.data(), static_cast<int>(inputs.size()),
                                   &output.tensor, nullptr));
  EXPECT_TRUE(result.bytes == answer.bytes);
}

// restride_space_to_batch takes no colour. A join with restride_plan_pad_colour does that.
bool c_lacks(std::string_view op, const std::vector<Given>& arguments) {
  return op == "space_to_batch" &&
         std::holds_alternative<std::vector<double>>(std::get<Scalar>(arguments[2]));
}

void check_parts(const CCall& call, const DLTensor& x, const std::vector<Array>& answers) {
  const auto count = static_cast<int>(answers.size());
  const OwnedPlan plan = call.plan(count);
  std::vector<restride_view> views(count);
  ASSERT_EQ(call.call({views.data(), int64_t{count}}), RESTRIDE_OK);
  std::vector<Array> results;
  std::vector<DLTensor> outs;
  results.reserve(count);
  for (int i = 0; i < count; ++i) {
    Array shown = blank_like(answers[i]);
    const DLTensor out = dl_over(shown);
    EXPECT_OK(restride_copy(&views[i].tensor, &out, nullptr));
    EXPECT_TRUE(shown.bytes == answers[i].bytes);
    EXPECT_OK(restride_plan_output_at(plan.get(), i, &views[i]));
    outs.push_back(views[i].tensor);
    outs[i].data = results.emplace_back(blank_like(answers[i])).bytes.data();
  }
  EXPECT_OK(restride_plan_run_parts(plan.get(), &x, outs.data(), count, nullptr));
  for (int i = 0; i < count; ++i) EXPECT_TRUE(results[i].bytes == answers[i].bytes);
}

void check_through_c(const Op& op, Example example) {
  SCOPED_TRACE(example.text);
  if (c_lacks(op.name, example.arguments)) return;
  std::vector<DLTensor> inputs;
  for (Array& input : example.inputs) inputs.push_back(dl_over(input));
  const CCall call(op, inputs, example.is_list, example.arguments, example.convert,
                   example.result.dtype);
  if (op.list_steps != nullptr) return check_parts(call, inputs[0], example.parts);
  expect_plan_makes(call.plan().get(), inputs, example.result);

  Array result = blank_like(example.result);
  const DLTensor out = dl_over(result);
  if (op.takes == Takes::Indices) {
    restride_shape dense;
    ASSERT_EQ(call.call({&out, &call.options, &dense}), RESTRIDE_OK);
    EXPECT_EQ(dims_of(dense.sizes, dense.rank), example.dense_shape);
  } else if (op.may_copy()) {
    EXPECT_OK(call.call({&out, &call.options}));
  } else {
    restride_view view;
    ASSERT_EQ(call.call({&view}), RESTRIDE_OK);
    EXPECT_OK(restride_copy(&view.tensor, &out, nullptr));
  }
  EXPECT_TRUE(result.bytes == example.result.bytes);
}

TEST(CTable, EveryOpAndItsPlanGiveTheOraclesAnswer) {
  for (const Op* op : all_ops()) {
    for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
      Random random(seed);
      check_through_c(*op, random_example(random, op->name, int16, seed % 2 == 1));
    }
  }
}

// A value of a chain: one of its inputs, or the joined plan that makes it.
struct Joined {
  DLTensor description;
  std::vector<DLTensor> inputs;
  std::shared_ptr<restride_plan> plan = nullptr;
  std::shared_ptr<restride_view> output = nullptr;
};

Joined join_link(const Link& link, const std::vector<Joined>& operands, DType dtype) {
  Joined joined{{}, {}, nullptr, std::make_shared<restride_view>()};
  std::vector<DLTensor> descriptions;
  std::vector<restride_plan*> firsts;
  for (const Joined& operand : operands) {
    descriptions.push_back(operand.description);
    firsts.push_back(operand.plan.get());
    joined.inputs.insert(joined.inputs.end(), operand.inputs.begin(), operand.inputs.end());
  }
  const Call& call = link.call.call;
  const OwnedPlan last = CCall(find_op(call.name), descriptions, link.call.join.has_value(),
                               call.arguments, link.convert, dtype)
                             .plan();
  restride_plan* plan = nullptr;
  EXPECT_OK(restride_plan_join(firsts.data(), static_cast<int>(firsts.size()), last.get(), nullptr,
                               nullptr, &plan));
  joined.plan = OwnedPlan(plan);
  EXPECT_OK(restride_plan_output(plan, joined.output.get()));
  joined.description = joined.output->tensor;
  return joined;
}

TEST(CTable, JoinedPlansGiveTheOraclesAnswer) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const ChainCase chain = chain_case(random, int16, 2000, false);
    const auto cannot_join = [](const Link& link) {
      return !link.call.parts.empty() || c_lacks(link.call.call.name, link.call.call.arguments);
    };
    if (std::any_of(chain.links.begin(), chain.links.end(), cannot_join)) continue;
    std::vector<Array> arrays;
    for (const PlacedInput& x : chain.inputs) {
      const Dims& shape = x.placement.shape;
      arrays.push_back(
          x.elements.value_or(Array{int16, shape, random_bytes(random, 2 * product(shape))}));
    }
    std::vector<Joined> inputs;
    inputs.reserve(arrays.size());
    for (Array& array : arrays) inputs.push_back({dl_over(array), {dl_over(array)}});
    const Joined result = chain.evaluate(inputs, [](const Link& link, const auto& operands) {
      return join_link(link, operands, int16);
    })[0];
    expect_plan_makes(result.plan.get(), result.inputs, chain.answers(arrays)[0]);
  }
}

}  // namespace
}  // namespace restride::test
