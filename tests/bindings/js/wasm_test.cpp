// The cpu back end as Emscripten compiles it: each of its kernels against the oracle, in Node.
#include <gtest/gtest.h>

#include "support/checker.hpp"
#include "support/hard_conversions.hpp"

namespace restride::test {
namespace {

TEST(WebAssembly, EveryKernelMatchesTheOracle) {
  Checker checker;
  EXPECT_EQ(checker.check_random(any_op, 600), "");
  EXPECT_EQ(checker.check_random(any_kernel, 800), "");
  EXPECT_EQ(checker.check_random(any_large_kernel, 10), "");
  EXPECT_EQ(checker.check_random(any_conversion, 800), "");
  EXPECT_EQ(checker.check_random(any_chain, 400), "");
  EXPECT_EQ(checker.check_random(any_sparse_op, 400), "");
}

TEST(WebAssembly, ConvertsExactlyBetweenEveryPairOfTypes) {
  Checker checker(host(), Kernels::Chosen);
  EXPECT_EQ(check_every_pair_of_types(checker), "");
  EXPECT_EQ(check_extreme_scales(checker), "");
}

}  // namespace
}  // namespace restride::test
