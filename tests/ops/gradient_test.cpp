// The gradients that are themselves only moves.
#include "steps/gradient.hpp"

#include <algorithm>
#include <cstring>

#include "chain_of.hpp"

namespace restride::test {
namespace {

// For each element of the inputs in turn, the places in the results that the oracle copies it to.
std::vector<Ints> places_of_each_element(const ChainCase& c) {
  constexpr int32_t kFirst = 1000;  // Padding values are smaller.
  int32_t next = kFirst;
  std::vector<oracle::Array> xs;
  for (const Dims& shape : input_shapes(c)) {
    Bytes& bytes = xs.emplace_back(oracle::Array{int32, shape, Bytes(4 * product(shape))}).bytes;
    for (size_t at = 0; at < bytes.size(); at += 4)
      oracle::store_integer(next++, int32, &bytes[at]);
  }
  Bytes results;
  for (const oracle::Array& y : c.answers(xs))
    results.insert(results.end(), y.bytes.begin(), y.bytes.end());
  std::vector<Ints> places(next - kFirst);
  for (int32_t place = 0; place < std::ssize(results) / 4; ++place) {
    int32_t number = 0;
    std::memcpy(&number, &results[4 * place], 4);
    if (number >= kFirst) places[number - kFirst].push_back(place);
  }
  return places;
}

// Each input's gradient in turn, if those of the results are 1, 2, 3, ...
Ints gradients_of_counting(const ChainCase& c, Gradients gradients) {
  std::vector<Tensor> counting;
  int64_t next = 1;
  const auto add_result = [&](Operand result) {
    const int64_t first = std::exchange(next, next + product(c.shape_of(result)));
    counting.push_back(reshape(slice(iota({next}), 0, first, {}), c.shape_of(result)));
  };
  add_result(c.result());
  for (const OtherResult& other : c.others) add_result(other.value);
  Ints all;
  for (size_t i = 0; i < gradients.size(); ++i) {
    const Dims& input = c.inputs[i].placement.shape;
    Ints gradient(product(input));
    if (std::optional<Chain>& back = gradients[i]) {
      const Tensor y = run_chain(std::move(*back), counting);
      EXPECT_EQ(y.shape(), input);
      gradient = values(y);
    }
    all.insert(all.end(), gradient.begin(), gradient.end());
  }
  return all;
}

bool has_gradient(DType dtype, const std::function<Value(Value)>& steps) {
  Chain chain;
  chain.set_result(steps(chain.add_input(dtype, {1, 8})));
  return find_gradients(chain, {true}).has_value();
}

}  // namespace

TEST(Gradients, ScatterAsTheOracleDoes) {
  int moves = 0;
  int of_several = 0;
  int sums = 0;
  for (int seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    const ChainCase c = chain_case(random, int32, 1000, false);
    if (c.has_operands()) continue;
    std::optional<Gradients> gradients =
        find_gradients(chain_of(c, input_shapes(c)), std::vector(c.inputs.size(), true));
    Ints expected;
    bool needs_a_sum = false;
    for (const Ints& places : places_of_each_element(c)) {
      expected.push_back(places.empty() ? 0 : places[0] + 1);
      needs_a_sum = needs_a_sum || places.size() > 1;
    }
    sums += needs_a_sum ? 1 : 0;
    if (!gradients) continue;
    ++moves;
    of_several += c.others.empty() ? 0 : 1;
    ASSERT_FALSE(needs_a_sum) << describe(c.as_call());
    ASSERT_EQ(gradients_of_counting(c, std::move(*gradients)), expected) << describe(c.as_call());
  }
  EXPECT_GT(moves, 500);
  EXPECT_GT(of_several, 20);
  EXPECT_GT(sums, 300);
}

TEST(Gradients, AreFoundUnlessElementsRepeat) {
  const MarginList margins{{0, 0}, {1, 2}};
  EXPECT_TRUE(has_gradient(float32, [&](Value x) { return x.pad(margins).roll(1, 3); }));
  EXPECT_TRUE(has_gradient(float32, [](Value x) { return x.slice(1, {}, {}, -3); }));
  EXPECT_TRUE(has_gradient(float32, [](Value x) { return x.window(1, 3, 3); }));
  EXPECT_TRUE(has_gradient(float32, [](Value x) { return x.window(1, 7, 2); }));
  EXPECT_FALSE(has_gradient(float32, [](Value x) { return x.window(1, 3, 2); }));
  EXPECT_FALSE(has_gradient(float32, [](Value x) { return x.broadcast({2, 8}); }));
  EXPECT_FALSE(has_gradient(float32, [&](Value x) { return x.pad(margins, PadMode::Edge); }));
  EXPECT_FALSE(has_gradient(float32, [](Value x) { return concatenate(std::array{x, x}, 0); }));
}

TEST(Gradients, AreFoundForPartsThatDoNotOverlapAndForAColour) {
  const auto parts_from = [](int64_t start) {
    return [=](Value x) {
      return concatenate(std::array{x.slice(1, start, 7), x.slice(1, 1, 3)}, 1);
    };
  };
  EXPECT_TRUE(has_gradient(float32, parts_from(3)));
  EXPECT_TRUE(has_gradient(float32, parts_from(5)));
  EXPECT_FALSE(has_gradient(float32, parts_from(2)));
  EXPECT_TRUE(has_gradient(float32, [](Value x) {
    const Scalar colour = std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8};
    return add_call(find_op("pad"), x, with(Margins{{1, 2}, {0, 0}}, PadMode::Constant, colour),
                    {});
  }));
}

TEST(Gradients, PassOnlyThroughConversionsBetweenFloats) {
  EXPECT_TRUE(has_gradient(float64, [](Value x) { return x.convert({bfloat16}); }));
  EXPECT_FALSE(has_gradient(float32, [](Value x) { return x.convert({uint8}); }));
  EXPECT_FALSE(has_gradient(float8_e5m2, [](Value x) { return x.convert({float32}); }));

  Chain chain;
  const Value x = chain.add_input(float32, {2});
  chain.set_result(x.convert({float64, {2, 3}, {9}, 0}).slice(0, {}, {}, -1));
  Gradients gradients = find_gradients(chain, {true}).value_or(Gradients(1));
  std::optional<Chain>& back = gradients[0];
  if (!back) FAIL() << "there is no gradient";
  const Tensor y = run_chain(std::move(*back), {tensor_of<double>({2}, {1, 10})});
  EXPECT_EQ(values<float>(y), std::vector({20.0F, 3.0F}));
}

TEST(Gradients, IgnoreInputsThatAreNotWantedOrNotUsed) {
  Chain chain;
  const Value plain = chain.add_input(float32, {1, 2});
  const Value repeated = chain.add_input(float32, {1, 2});
  chain.add_input(float32, {5});
  chain.set_result(concatenate(std::array{plain, repeated.broadcast({3, 2})}, 0));
  EXPECT_FALSE(find_gradients(chain, {true, true, false}));
  const Gradients gradients = find_gradients(chain, {true, false, true}).value_or(Gradients(3));
  EXPECT_TRUE(gradients[0]);
  EXPECT_FALSE(gradients[1]);
  EXPECT_FALSE(gradients[2]);
}

}  // namespace restride::test
