// Every op, and chains of them, against the oracle, with all kinds of strides on both sides.
#include "support/checker.hpp"
#include "support/helpers.hpp"

namespace restride::test {

TEST(Oracle, AgreesWithEachDenseOp) {
  for (const std::string_view op : dense_op_names()) {
    const auto generate = [&](Random& random) {
      const DType dtype = computes(op) ? random_convertible_dtype(random) : random_dtype(random);
      return scattered(random, one_link(random_call(random, op, dtype), dtype));
    };
    EXPECT_EQ(Checker(host(), Kernels::Chosen).check_random(generate, 200), "");
  }
}

TEST(Oracle, AgreesWithEachDenseOpThatConverts) {
  for (const std::string_view op : dense_op_names()) {
    const auto generate = [&](Random& random) {
      const DType from = random_convertible_dtype(random);
      const DType to = random_result_dtype(random);
      const DenseCall call = random_call(random, op, to);
      std::optional<Convert> convert;
      if (call.call.plan) convert = random_convert(random, to, call.converted_shape());
      return scattered(random, one_link(call, from, convert));
    };
    EXPECT_EQ(Checker(host(), Kernels::Chosen).check_random(generate, 100), "");
  }
}

TEST(Oracle, AgreesWithTheSparseOps) {
  EXPECT_EQ(Checker(host(), Kernels::Chosen).check_random(any_sparse_op, 500), "");
}

TEST(Oracle, AgreesWithChains) {
  Checker checker(host(), Kernels::Chosen);
  EXPECT_EQ(checker.check_random(any_chain, 3000), "");
  EXPECT_EQ(checker.check_random(any_large_chain, 60), "");
}

}  // namespace restride::test
