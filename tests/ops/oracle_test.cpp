// Every op against the oracle, with all kinds of strides on both sides.
#include "support/checker.hpp"
#include "support/helpers.hpp"

namespace restride::test {

TEST(Oracle, AgreesWithEachDenseOp) {
  for (int op = 0; op < kOpCount; ++op) {
    const auto generate = [&](Random& random) {
      return scattered(random, op_case(random, static_cast<Op>(op), random_dtype(random)));
    };
    EXPECT_EQ(Checker(host(), Kernels::Chosen).check_random(generate, 250), "");
  }
}

TEST(Oracle, AgreesWithEachDenseOpThatConverts) {
  for (int op = 0; op < kOpCount; ++op) {
    const auto generate = [&](Random& random) {
      const Case plain = op_case(random, static_cast<Op>(op), random_convertible_dtype(random));
      return scattered(random, converted(random, plain));
    };
    EXPECT_EQ(Checker(host(), Kernels::Chosen).check_random(generate, 100), "");
  }
}

TEST(Oracle, AgreesWithTheSparseOps) {
  EXPECT_EQ(Checker(host(), Kernels::Chosen).check_random(any_sparse_op, 500), "");
}

}  // namespace restride::test
