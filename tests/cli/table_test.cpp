// Walks the op table through the command. An op that the command lacks fails here.
#include <cmath>

#include "base/check.hpp"
#include "bench/verify.hpp"
#include "io/npy.hpp"
#include "shell.hpp"
#include "spelling.hpp"
#include "support/examples.hpp"
#include "support/helpers.hpp"

namespace restride::cli {
namespace {

template <class List>
std::string with_commas(const List& numbers) {
  std::string list;
  for (const auto& number : numbers) list += text("{}{}", list.empty() ? "" : ",", number);
  return list;
}

std::string npy_of(const test::oracle::Array& array) {
  const std::string shape = with_commas(array.shape) + (array.shape.size() == 1 ? "," : "");
  return samples::npy(io::npy_descriptor(array.dtype), '(' + shape + ')',
                      samples::bytes_of(array.bytes));
}

// What a user types for an argument, one word for each value.
std::vector<std::string> typed(const test::Given& given) {
  using Words = std::vector<std::string>;
  const Visitor cases{[](std::monostate) { return Words{}; },
                      [](int64_t number) { return Words{std::to_string(number)}; },
                      [](const Dims& numbers) { return Words{to_string(numbers)}; },
                      [](const std::string& word) { return Words{word}; },
                      [](test::GivenTensor x) {
                        return Words{x.input < 0 ? text("{}", x.number) : text("{}.npy", x.input)};
                      },
                      [](const Scalar& value) {
                        const auto* colour = std::get_if<std::vector<double>>(&value);
                        return Words{colour ? '[' + with_commas(*colour) + ']'
                                            : std::to_string(std::get<int64_t>(value))};
                      },
                      [](const Sizes& sizes) {
                        Words words;
                        for (const auto& [name, size] : sizes)
                          words.push_back(text("{}={}", name, size));
                        return words;
                      },
                      [](const Margins& margins) {
                        Words pairs;
                        for (const auto& pair : margins) pairs.push_back(with_commas(pair));
                        return Words{with_commas(pairs)};
                      }};
  return std::visit(cases, given);
}

std::string typed_arguments(const Op& op, const test::Example& example) {
  std::string line;
  for (const Parameter& parameter : own_parameters(op)) {
    for (const std::string& word : typed(example.arguments[&parameter - op.slots.data()])) {
      // A scalar's pattern starts with its arrow, which would pass for a flag.
      const char* const space = word.starts_with("->") ? " " : "";
      line += text(" {} '{}{}'", flag_of(parameter), space, word);
    }
  }
  return line;
}

std::string typed_conversion(const std::optional<Convert>& convert) {
  if (!convert) return "";
  std::string line = " --dtype " + to_string(convert->dtype);
  if (!convert->scale.empty()) line += " --scale " + with_commas(convert->scale);
  if (!convert->bias.empty()) line += " --bias " + with_commas(convert->bias);
  return convert->axis ? line + text(" --scale-axis {}", *convert->axis) : line;
}

Call call_of(const Op& op, const test::Example& example) {
  Call call{Operation(op), {}, example.inputs[0].dtype};
  for (const Parameter& parameter : own_parameters(op)) {
    for (const std::string& word : typed(example.arguments[&parameter - op.slots.data()])) {
      call.operation.give(parameter, word);
    }
  }
  for (const test::oracle::Array& input : example.inputs) call.shapes.push_back(input.shape);
  if (!example.is_list) call.shapes.resize(1);
  if (example.is_list) call.copies = 1;
  if (op.takes == Takes::Indices) {
    call.entries = call.shapes[0][0];
    call.shapes = {std::get<Dims>(example.arguments[0])};
  }
  return call;
}

std::string typed_inputs(const Call& call) {
  std::string line = text(" --{}dtype {}", converts_by_itself(call.operation.op()) ? "input-" : "",
                          call.input_dtype());
  for (const Dims& shape : call.shapes) line += text(" --shape '{}'", with_commas(shape));
  if (call.entries) line += text(" --entries {}", *call.entries);
  return call.copies ? line + " --inputs 1" : line;
}

class Table : public ShellTest {
 protected:
  void for_examples(int count, bool converts,
                    const std::function<void(const Op&, const test::Example&)>& check) {
    for (const Op* op : all_ops()) {
      for (int seed = 0; seed < count && !HasFailure(); ++seed) {
        test::Random random(seed);
        const test::Example example = test::random_example(
            random, op->name, int16, converts && seed % 2 == 1 && !converts_by_itself(*op));
        SCOPED_TRACE(example.text);
        check(*op, example);
      }
    }
  }

  // Returns the names of those that are no arguments.
  std::string write_inputs(const test::Example& example) const {
    std::string names;
    for (size_t i = 0; i < example.inputs.size(); ++i) {
      write(text("{}.npy", i), npy_of(example.inputs[i]));
      if (i == 0 || example.is_list) names += text(" {}.npy", i);
    }
    return names;
  }
};

// Of the examples' results, only a float16 is narrow enough.
bool has_infinity(const test::oracle::Array& array) {
  for (size_t at = 0; array.dtype == float16 && at < array.bytes.size(); at += 2) {
    if (std::isinf(load_number(float16, &array.bytes[at]))) return true;
  }
  return false;
}

bool can_be_benchmarked(const Op& op) {
  return op.list_steps == nullptr && !test::has_operands(op.name);
}

TEST_F(Table, EveryOpWritesTheOraclesAnswer) {
  for_examples(8, true, [&](const Op& op, const test::Example& example) {
    const bool has_parts = op.list_steps != nullptr;
    std::string line = "restride " + command_name(op) + write_inputs(example);
    line += has_parts ? " 'out{i}.npy'" : example.is_list ? " -o out0.npy" : " out0.npy";
    line += typed_arguments(op, example);
    if (has_infinity(example.result)) {
      EXPECT_TRUE(fails(line + typed_conversion(example.convert), 1, "does not fit float16"));
      return;
    }
    const bool is_sparse = op.takes == Takes::Indices;
    if (is_sparse) line += text(" --shape '{}'", typed(example.arguments[0])[0]);
    EXPECT_EQ(output_of(line + typed_conversion(example.convert)),
              is_sparse ? with_commas(example.dense_shape) + '\n' : "");
    size_t number = 0;
    for (const test::oracle::Array& expected :
         has_parts ? example.parts : std::vector{example.result}) {
      const std::string file = read(text("out{}.npy", number++));
      const Tensor result = io::read_npy(file).tensor;
      EXPECT_EQ(io::npy_descriptor(result.dtype()), io::npy_descriptor(expected.dtype));
      EXPECT_EQ(result.shape(), expected.shape);
      EXPECT_TRUE(file.ends_with(samples::bytes_of(expected.bytes))) << line;
    }
  });
}

TEST_F(Table, ExplainTakesEveryOpAndBenchEveryPlainMove) {
  for (const Op* op : all_ops()) {
    test::Random random(1);
    test::Example example = test::random_example(random, op->name, int16);
    while (example.result.bytes.empty()) example = test::random_example(random, op->name, int16);
    write_inputs(example);
    const std::string call =
        command_name(*op) + typed_arguments(*op, example) + typed_inputs(call_of(*op, example));
    const std::string plan = output_of("restride explain " + call);
    EXPECT_TRUE(plan.starts_with(op->name)) << plan;
    EXPECT_TRUE(samples::contains(
        plan, example.parts.size() > 1
                  ? text("-> {} tensors", example.parts.size())
                  : text("-> {} {}", example.result.dtype, example.result.shape)));
    if (!can_be_benchmarked(*op)) continue;
    EXPECT_TRUE(samples::contains(output_of("restride bench --threads 1 " + call),
                                  '\n' + command_name(*op)));
  }
}

TEST_F(Table, TheBenchmarksCheckAgreesWithTheOracleAndFindsOneWrongBit) {
  for_examples(40, false, [](const Op& op, test::Example example) {
    if (!can_be_benchmarked(op)) return;
    const auto borrow = [](test::oracle::Array& array) {
      return Tensor::borrow(static_cast<void*>(array.bytes.data()), {array.dtype, array.shape});
    };
    if (example.result.bytes.empty()) return;
    std::vector<Tensor> inputs;
    for (test::oracle::Array& input : example.inputs) inputs.push_back(borrow(input));
    const Tensor result = borrow(example.result);
    const auto verify = [&] { verify_result(call_of(op, example), inputs, result); };
    EXPECT_EQ(test::error_of(verify), "(no error)");
    example.result.bytes.back() ^= std::byte{1};
    EXPECT_REFUSED(verify(), text("wrong at element {} ", result.spec().element_count() - 1));
  });
}

}  // namespace
}  // namespace restride::cli
