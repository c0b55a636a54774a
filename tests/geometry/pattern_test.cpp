#include "support/helpers.hpp"

namespace restride::test {
namespace {

Dims shape_after(const Dims& shape, std::string_view pattern, const Sizes& sizes = {}) {
  return plan::rearrange({uint8, shape}, pattern, sizes).output().shape();
}

// "a0 a1 ... "
std::string numbered_names(int count) {
  std::string names;
  for (int i = 0; i < count; ++i) names.append("a").append(std::to_string(i)).append(" ");
  return names;
}

}  // namespace

TEST(Pattern, ReadsTheLanguageOfEinops) {
  EXPECT_EQ(shape_after({2, 3, 4}, "a b c->c(a b)"), Dims({4, 6}));
  EXPECT_EQ(shape_after({2, 3, 4}, "a ... -> ... a"), Dims({3, 4, 2}));
  EXPECT_EQ(shape_after({2, 3, 4}, "... c -> c (...)"), Dims({4, 6}));
  EXPECT_EQ(shape_after({2, 3, 4}, "a ... -> (... a)"), Dims({24}));
  EXPECT_EQ(shape_after({2}, "a ... -> a (...)"), Dims({2, 1}));
  EXPECT_EQ(shape_after({1, 3, 1}, "1 a () -> () a 1 1"), Dims({1, 3, 1, 1}));
  EXPECT_EQ(shape_after({12}, "(a b c) -> c b a", {{"a", 2}, {"c", 3}}), Dims({3, 2, 2}));
  EXPECT_EQ(shape_after({6}, "(a 1 b) -> b a", {{"a", 2}, {"b", 3}}), Dims({3, 2}));
  EXPECT_EQ(shape_after({0, 3}, "(a b) c -> c b a", {{"b", 5}}), Dims({3, 5, 0}));
  EXPECT_EQ(shape_after({2, 3}, "höhe 幅 -> 幅 höhe"), Dims({3, 2}));
  EXPECT_EQ(shape_after({2, 3}, "in_1 out -> out in_1"), Dims({3, 2}));
  EXPECT_EQ(shape_after({}, " -> "), Dims());
}

TEST(Pattern, AnEllipsisKeepsItsAxesInOrder) {
  EXPECT_EQ(values(rearrange(iota({2, 2, 2}), "... c -> c (...)")), Ints({0, 2, 4, 6, 1, 3, 5, 7}));
}

TEST(Pattern, RefusesBadSyntax) {
  const std::pair<const char*, const char*> refusals[] = {
      {"a b", "exactly one '->'"},
      {"a -> b -> a", "exactly one '->'"},
      {"((a) b) -> a b", "nested"},
      {"(a b -> a b", "never closed"},
      {"(a p (b q) -> a p b q", "'(' on the left is never closed"},
      {"a b -> (a (b)", "'(' on the right is never closed"},
      {"a b -> a b)", "never opened"},
      {"a 2 -> a 2", "only number"},
      {"a 0 -> a", "only number"},
      {"a 2b -> a 2b", "starts with a digit"},
      {"a _ -> a _", "underscore"},
      {"a .. -> a ..", "dots"},
      {"a, b -> b, a", "unexpected character ','"},
      {"a a -> a", "'a' stands twice on the left"},
      {"a b -> a b b", "'b' stands twice on the right"},
      {"... ... -> ...", "twice"},
      {"a (...) -> a ...", "group on the left"},
      {"a b -> a", "'b' stands only on the left"},
      {"a b -> a b c", "'c' stands only on the right"},
      {"a ... -> a", "'...' stands only on the left"},
      {"a b -> a b ...", "'...' stands only on the right"},
  };
  for (const auto& refusal : refusals) {
    EXPECT_REFUSED(shape_after({2, 3}, refusal.first), refusal.second);
  }
}

TEST(Pattern, RefusesSizesThatDoNotFit) {
  EXPECT_REFUSED(shape_after({2, 3}, "a -> a"), "needs rank 1, not 2");
  EXPECT_REFUSED(shape_after({2}, "a b ... -> a b ..."), "needs rank 2 or more");
  EXPECT_REFUSED(shape_after({2, 3}, "a 1 -> a"), "axis 1 has size 3");
  EXPECT_REFUSED(shape_after({6}, "(a b) -> a b"), "cannot infer both 'a' and 'b'");
  EXPECT_REFUSED(shape_after({6}, "a -> a", {{"a", 5}}), "makes it 5");
  EXPECT_REFUSED(shape_after({6}, "a -> a", {{"z", 5}}), "'z', which the pattern does not use");
  EXPECT_REFUSED(shape_after({6}, "(a b) -> a b", {{"a", -2}}), "negative");
  EXPECT_REFUSED(shape_after({0}, "(a b) -> a b", {{"a", 0}}), "beside a size of 0");
  EXPECT_REFUSED(shape_after({6}, "(a b) -> a b", {{"a", 2}, {"a", 3}}), "given twice");
  const int64_t big = int64_t{1} << 32;
  EXPECT_REFUSED(shape_after({0}, "(a b c) -> a b c", {{"a", big}, {"b", big}}), "64-bit");
}

TEST(Pattern, AnErrorRepeatsTheCall) {
  EXPECT_EQ(error_of([] {
              rearrange(iota({6}), "(a b) -> b a", {{"a", 4}});
            }),
            "rearrange of [6] by '(a b) -> b a', a=4: size 6 of axis 0 does not divide by 4; first "
            "pad the axis by 2");
}

TEST(Pattern, NamesItsLimits) {
  const std::string longest = "a -> a" + std::string(4090, ' ');
  EXPECT_EQ(shape_after({2}, longest), Dims({2}));
  EXPECT_REFUSED(shape_after({2}, longest + " "), "4 KiB");

  const std::string names = numbered_names(32);
  EXPECT_EQ(shape_after(repeated(1, 32), names + "-> " + names), repeated(1, 32));
  EXPECT_REFUSED(shape_after(repeated(1, 32), "... -> ... 1"), "limit of 32");
  EXPECT_REFUSED(shape_after(repeated(1, 32), "... (a b) -> ... (b a)", {{"a", 1}}), "limit of 32");
}

}  // namespace restride::test
