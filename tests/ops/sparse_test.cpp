#include "support/helpers.hpp"
#include "support/oracle.hpp"

namespace restride::test {
namespace {

using Longs = std::vector<int64_t>;

template <class Index>
Tensor one_entry(const std::vector<Index>& index) {
  return tensor_of({1, std::ssize(index)}, index);
}

}  // namespace

TEST(SparseReshape, GivesTheKnownAnswer) {
  const Tensor indices = tensor_of({5, 3}, Longs{0, 0, 0, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 2, 3});
  const SparseResult result = sparse_reshape(indices, {2, 3, 6}, {9, -1});
  EXPECT_EQ(values<int64_t>(result.indices), Longs({0, 0, 0, 1, 1, 2, 4, 2, 8, 1}));
  EXPECT_EQ(result.shape, Dims({9, 4}));
}

TEST(SparseReshape, Int32StaysUnlessANewAxisNeedsMore) {
  const auto reshaped = [](const Ints& index, const Dims& shape, const Dims& new_shape) {
    return sparse_reshape(one_entry(index), shape, new_shape).indices;
  };
  EXPECT_EQ(values(reshaped({59999, 49998}, {60000, 50000}, {30000, 100000})),
            Ints({29999, 99998}));
  EXPECT_EQ(values<int64_t>(reshaped({69999, 69999}, {70000, 70000}, {-1, 1})),
            Longs({4899999999, 0}));
  EXPECT_EQ(values(reshaped({65535, 32767}, {65536, 32768}, {-1})), Ints({INT32_MAX}));
  EXPECT_EQ(reshaped({0, 0}, {3, 715827883}, {-1}).dtype(), int64);  // 2^31 + 1
  EXPECT_EQ(values(reshaped({16777217}, {20000000}, {1, -1})), Ints({0, 16777217}));
}

TEST(SparseReshape, OutMayWidenIndicesButNotNarrowThem) {
  const Tensor wide = one_entry(Longs{-1, -1});
  sparse_reshape(one_entry(Ints{1, 2}), {2, 3}, {3, 2}, {.out = wide});
  EXPECT_EQ(values<int64_t>(wide), Longs({2, 1}));
  sparse_rearrange(one_entry(Ints{0, 2}), {2, 3}, "a b -> b a", {}, {.out = wide});
  EXPECT_EQ(values<int64_t>(wide), Longs({2, 0}));
  EXPECT_REFUSED(sparse_reshape(wide, {3, 2}, {2, 3}, {.out = one_entry(Ints{0, 0})}),
                 "out has dtype int32, not int64");
}

TEST(SparseReshape, TheDenseSizeMayExceed64Bits) {
  const SparseResult result = sparse_reshape(one_entry(Longs{1604, 4197, 1630, 4208, 868130}),
                                             {1605, 4198, 1631, 4209, 868131}, {6737790, -1});
  EXPECT_EQ(values<int64_t>(result.indices), Longs({6737789, 5959614271148}));
  EXPECT_EQ(result.shape, Dims({6737790, 5959614271149}));
}

TEST(SparseReshape, OnlyAxesThatMergeAreLimited) {
  const int64_t big = int64_t{1} << 62;
  const Tensor entry = one_entry(Longs{big - 1, 5, 3});
  EXPECT_EQ(values<int64_t>(sparse_reshape(entry, {big, big, big}, {big, 1, big, -1}).indices),
            Longs({big - 1, 0, 5, 3}));
  EXPECT_EQ(values<int64_t>(sparse_reshape(entry, {big, big, 7}, {7, big, big}).indices),
            Longs({6, big - 7, 38}));
  EXPECT_REFUSED(sparse_reshape(entry, {big, big, 8}, {8, big, big}), "2^127");
  EXPECT_REFUSED(sparse_reshape(entry, {big, big, 4}, {-1}), "64-bit");
}

// There are enough entries for a vector kernel, and they are the shape's highest.
TEST(SparseReshape, IsExactOnEitherSideOf64Bits) {
  constexpr int64_t kEntries = 1000;
  constexpr int64_t kColumns = int64_t{1} << 32;
  for (const int64_t rows :
       {kColumns / 2 + 1, kColumns - 1, kColumns, kColumns + 1, 2 * kColumns + 1}) {
    const Dims shape{rows, kColumns};
    const Dims target{kColumns, rows};
    Longs entries;
    Longs expected;
    for (int64_t i = 0; i < kEntries; ++i) {
      const Dims entry{rows - 1 - i % 3, kColumns - 1 - i};
      const Dims moved = oracle::sparse_reshape(entry, shape, target);
      entries.insert(entries.end(), entry.begin(), entry.end());
      expected.insert(expected.end(), moved.begin(), moved.end());
    }
    const Tensor indices = tensor_of({kEntries, 2}, entries);
    EXPECT_TRUE(values<int64_t>(sparse_reshape(indices, shape, target).indices) == expected)
        << rows;
  }
}

TEST(SparseReshape, TakesNoEntriesAndNoAxes) {
  const SparseResult empty = sparse_reshape(Tensor::empty(int64, {0, 2}), {0, 4}, {2, -1, 3});
  EXPECT_EQ(empty.indices.shape(), Dims({0, 3}));
  EXPECT_EQ(empty.shape, Dims({2, 0, 3}));
  EXPECT_EQ(values(sparse_reshape(Tensor::empty(int32, {2, 0}), {}, {1}).indices), Ints({0, 0}));
  EXPECT_EQ(sparse_reshape(one_entry(Ints{0}), {1}, {}).indices.shape(), Dims({1, 0}));
}

TEST(SparseReshape, NamesTheFirstBadEntry) {
  const Tensor indices = tensor_of({3, 2}, Ints{0, 0, 1, 3, -1, 0});
  EXPECT_EQ(error_of([&] {
              sparse_reshape(indices, {2, 3}, {6});
            }),
            "sparse_reshape of [2, 3] to [6]: entry 1, [1, 3], is out of range: index 3 on axis 1 "
            "of size 3");
  EXPECT_REFUSED(sparse_reshape(indices, {2, 4}, {2, 4}), "entry 2");
  EXPECT_REFUSED(sparse_reshape(indices, {1, 4}, {4}), "index 1 on axis 0");
  EXPECT_REFUSED(sparse_reshape(indices, {0, 4}, {0}), "entry 0");
}

TEST(SparseReshape, ABadEntryLeavesOutAsItWas) {
  for (const int64_t count : {3, 100000}) {
    Ints entries(2 * count, 1);
    entries[2 * count - 3] = 3;
    const Tensor indices = tensor_of({count, 2}, entries);
    const Tensor out = tensor_of({count, 1}, Ints(count, 7));
    const std::string entry = "entry " + std::to_string(count - 2) + ", [1, 3]";
    EXPECT_REFUSED(sparse_reshape(indices, {2, 3}, {6}, {.out = out}), entry);
    EXPECT_REFUSED(plan::sparse_reshape(indices.spec(), {2, 3}, {6}).run(indices, out), entry);
    EXPECT_EQ(values(out), Ints(count, 7));
  }
}

TEST(SparseReshape, RefusesBadArguments) {
  const Tensor entry = one_entry(Ints{0, 0});
  EXPECT_REFUSED(sparse_reshape(Tensor::empty(int64, {0, 2}), {0, 4}, {-1, 0}), "ambiguous");
  EXPECT_REFUSED(sparse_reshape(iota({2}), {2, 3}, {6}), "must be 2-D");
  EXPECT_REFUSED(sparse_reshape(entry, {2, 3, 1}, {6}), "2 columns, but the rank is 3");
  EXPECT_REFUSED(sparse_reshape(Tensor::empty(float32, {1, 1}), {2}, {2}), "int32 or int64");
  EXPECT_REFUSED(sparse_reshape(entry, {2, -3}, {6}), "negative");
  EXPECT_REFUSED(sparse_reshape(entry, {2, 3}, {7}), "6 elements");
  EXPECT_REFUSED(sparse_reshape(entry, {2, 3}, {-1, -1}), "only one");
  EXPECT_REFUSED(sparse_reshape(entry, {2, 3}, {3, 2}, {.out = entry}), "overlaps the input");
  EXPECT_REFUSED(sparse_reshape(entry, {2, 3}, {6}, {.convert = Convert{float32}}), "converted");
}

TEST(SparseRearrange, KeepsOrderAndDuplicatesAndIsUndone) {
  const Tensor indices = tensor_of({3, 2}, Ints{5, 1, 0, 2, 5, 1});
  const SparseResult there = sparse_rearrange(indices, {6, 4}, "(a b) c -> b (c a)", {{"a", 2}});
  EXPECT_EQ(there.shape, Dims({3, 8}));
  EXPECT_EQ(values(there.indices), Ints({2, 3, 0, 4, 2, 3}));
  const SparseResult back =
      sparse_rearrange(there.indices, there.shape, "b (c a) -> (a b) c", {{"a", 2}});
  EXPECT_EQ(values(back.indices), values(indices));
}

TEST(SparseRearrange, EachAxisMustFit64Bits) {
  const int64_t big = int64_t{1} << 40;
  const Tensor entry = one_entry(Longs{big - 1, 7});
  EXPECT_EQ(values<int64_t>(sparse_rearrange(entry, {big, big}, "a b -> b a").indices),
            Longs({7, big - 1}));
  EXPECT_REFUSED(sparse_rearrange(entry, {big, big}, "a b -> (b a)"), "64-bit");
}

}  // namespace restride::test
