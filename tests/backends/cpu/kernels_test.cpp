// Every kernel against the oracle, both where it is chosen and wherever it can be forced.
#include <utility>

#include "small_machine.hpp"

namespace restride::test {
namespace {

// The case as it is, then with each end of both buffers against a guard page.
std::string check_at_guard_pages(Checker& checker, Case c) {
  for (const int64_t trailing : {0, 1}) {
    const Placement out = contiguous(c.definition.shape, c.output_dtype().size);
    c.input = strided(c.input.shape, c.input.strides, c.dtype.size, 0, trailing);
    c.output = strided(out.shape, out.strides, c.output_dtype().size, 0, trailing);
    std::string failure = checker.check(c);
    if (!failure.empty()) return failure;
  }
  return {};
}

}  // namespace

TEST(Kernels, AgreeWithTheOracleAndAreAllChosen) {
  Checker checker;
  check_on_each_machine(checker, any_kernel, 500);
  check_on_each_machine(checker, any_op, 100);
  check_on_each_machine(checker, any_sparse_op, 100);
  check_on_each_machine(checker, any_conversion, 10);
  EXPECT_EQ(checker.never_chosen(), kernels_not_here());
}

TEST(Kernels, RunChains) {
  Checker every_kernel;
  check_on_each_machine(every_kernel, any_chain, 100);
  Checker chosen(host(), Kernels::Chosen);
  check_on_each_machine(chosen, any_large_chain, 4);
}

TEST(Kernels, MoveElementsOfEverySize) {
  Checker checker;
  for (int size = 1; size <= 40; ++size) {
    const auto generate = [&](Random& random) {
      random = Random(random.bits() + size);
      return scattered(random, kernel_case(random, DType::opaque(size), 8 << 10));
    };
    check_on_each_machine(checker, generate, 4);
  }
}

TEST(Kernels, MoveRunsOfEveryLength) {
  Checker checker;
  for (int64_t run = 1; run < 70000; run += run < 300 ? 1 : run / 3) {
    const Case swap = permute_case(DType::opaque(run), {3, run < 300 ? 11 : 2}, {1, 0});
    ASSERT_EQ(check_at_guard_pages(checker, swap), "");
    const SmallMachine small(2, true);
    ASSERT_EQ(check_at_guard_pages(checker, swap), "");
  }
}

TEST(Kernels, InterleaveAndDeinterleaveUpTo16Rows) {
  Checker checker;
  for (const DType dtype : {uint8, float16, float32, int64}) {
    for (int64_t rows = 2; rows <= 16; ++rows) {
      for (const int64_t length : {15, 32, 33, 127}) {
        ASSERT_EQ(check_at_guard_pages(checker, permute_case(dtype, {rows, length}, {1, 0})), "");
        ASSERT_EQ(check_at_guard_pages(checker, permute_case(dtype, {length, rows}, {1, 0})), "");
      }
    }
  }
}

TEST(Kernels, TransposePixelsOfThreeChannels) {
  Checker checker;
  for (const int64_t pixel_bytes : {3, 6, 12}) {
    for (int64_t rows = 2; rows <= 19; ++rows) {
      for (const int64_t columns : {2, 4, 5, 8, 9, 10, 11, 12, 37}) {
        const Case turn = permute_case(DType::opaque(pixel_bytes), {rows, columns}, {1, 0});
        ASSERT_EQ(check_at_guard_pages(checker, turn), "");
      }
    }
  }
}

TEST(Kernels, TransposeMatricesWithRaggedSides) {
  Checker checker(host(), Kernels::Chosen);
  for (const int64_t size : {1, 2, 3, 4, 6, 8, 12}) {
    for (const int64_t row_bytes : {32, 37, 63, 64, 97}) {
      for (const int64_t column_bytes : {33, 48, 51, 64, 66, 96, 111, 140}) {
        const Dims shape{(column_bytes + size - 1) / size, (row_bytes + size - 1) / size};
        const Case turn = permute_case(DType::opaque(size), shape, {1, 0});
        ASSERT_EQ(check_at_guard_pages(checker, turn), "");
      }
    }
  }
}

TEST(Kernels, MoveShortAxesOnBothSides) {
  Checker checker;
  for (const DType dtype : {uint8, float16, float32}) {
    for (const int64_t side : {3, 5, 7, 14}) {
      for (const Case& c : {permute_case(dtype, {30, 2, 2, side, side}, {0, 3, 1, 4, 2}),
                            permute_case(dtype, {90, side, side}, {0, 2, 1}),
                            permute_case(dtype, {side, 20, side, 3}, {1, 3, 0, 2}),
                            permute_case(dtype, {2, 200, side}, {2, 1, 0}),
                            permute_case(dtype, {5, side, 70, 4}, {2, 0, 3, 1})}) {
        ASSERT_EQ(check_at_guard_pages(checker, c), "");
      }
    }
  }
}

TEST(Kernels, LeaveTheGapsBetweenPixelsAlone) {
  Checker checker;
  for (const int64_t size : {1, 2, 4}) {
    for (const int64_t channels : {1, 3}) {
      for (const int64_t direction : {1, -1}) {
        Case c = copy_case(DType::opaque(size), {4, 601, channels});
        c.input = strided(c.input.shape, {601 * channels * size, channels * size, direction * size},
                          size);
        c.output = strided(c.input.shape, {2500 * size, 4 * size, size}, size);
        ASSERT_EQ(checker.check(c), "");
      }
    }
  }
}

TEST(Kernels, SpanManyTilesOfTheRealCaches) {
  Checker checker(host(), Kernels::Chosen);
  EXPECT_EQ(checker.check_random(any_large_kernel, 20), "");
  checker.force("stream=1");
  EXPECT_EQ(checker.check_random(any_large_kernel, 20, 20), "");
}

TEST(Kernels, TakeTheHighestRank) {
  Random random(0);
  Dims shape = repeated(1, 32);
  for (int axis = 0; axis < 28; axis += 2) shape[axis] = 2;
  Checker checker;
  for (const DType dtype : {uint8, float32}) {
    EXPECT_EQ(checker.check(permute_case(dtype, shape, random.permutation(32))), "");
  }
}

}  // namespace restride::test
