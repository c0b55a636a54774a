#include "small_machine.hpp"

namespace restride::test {

TEST(IndexKernels, RewriteLongLists) {
  const auto generate = [](Random& random) {
    return sparse_case(random, 10000, random.pick({20, 32, 64, 127}));
  };
  Checker checker;
  check_on_each_machine(checker, generate, 6);
}

TEST(IndexKernels, FindTheFirstBadEntryWhereverItLies) {
  const SmallMachine small(4, false);
  Random random(0);
  const auto check = [&]<class Index>(Index bad, const Dims& shape) {
    const int64_t count = random.between(1, 3000);
    const int64_t first = random.pick({random.between(0, count - 1), count - 1});
    std::vector<Index> entries(count * 3);
    entries[first * 3 + random.between(0, 2)] = bad;
    entries[random.between(first * 3, count * 3 - 1)] = bad;
    EXPECT_REFUSED(
        sparse_rearrange(Tensor::borrow(entries.data(), {count, 3}), shape, "a b c -> b (c a)"),
        "entry " + std::to_string(first) + ",");
  };
  for (int trial = 0; trial < 100; ++trial) {
    const Dims shape{1, 9, 9};
    check(random.pick({-1, 9, INT32_MIN, INT32_MAX}), shape);
    // The low half of 2^32 is a valid index.
    check(random.pick<int64_t>({-1, 9, INT64_MIN, INT64_MAX, int64_t{1} << 32}), shape);
    check(random.pick({-1, INT32_MIN}), {2, int64_t{1} << 40, int64_t{1} << 33});
  }
}

}  // namespace restride::test
