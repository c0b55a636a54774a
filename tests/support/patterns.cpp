// Random patterns, and their text.
#include "support/cases.hpp"

namespace restride::test {
namespace {

std::vector<Dims> random_groups(Random& random, const Dims& factors) {
  std::vector<Dims> groups;
  for (const int64_t factor : factors) {
    if (random.one_in(12)) groups.emplace_back();
    if (groups.empty() || !random.one_in(3)) groups.emplace_back();
    groups.back().push_back(factor);
  }
  return groups;
}

std::string name_of(int64_t factor) { return std::string("a").append(std::to_string(factor)); }

std::string write_side(const std::vector<Dims>& side) {
  std::string text;
  for (const Dims& factors : side) {
    std::string names;
    for (const int64_t factor : factors) names += (names.empty() ? "" : " ") + name_of(factor);
    text += factors.size() == 1 ? names + " " : "(" + names + ") ";
  }
  return text;
}

}  // namespace

oracle::Pattern random_pattern(Random& random, const Dims& extents) {
  Dims in_order;
  for (int factor = 0; factor < extents.size(); ++factor) in_order.push_back(factor);
  return {extents, random_groups(random, in_order),
          random_groups(random, random.permutation(extents.size()))};
}

WrittenPattern write(const oracle::Pattern& pattern) {
  WrittenPattern written{write_side(pattern.left) + "-> " + write_side(pattern.right), {}};
  for (const Dims& factors : pattern.left) {
    // One size in each group is left for the library to infer: a 0 if there is one.
    int64_t inferred = factors.empty() ? -1 : factors[factors.size() / 2];
    int zeros = 0;
    for (const int64_t factor : factors) {
      if (pattern.extents[factor] == 0) inferred = ++zeros == 1 ? factor : -1;
    }
    for (const int64_t factor : factors) {
      if (factor != inferred) written.sizes.push_back({name_of(factor), pattern.extents[factor]});
    }
  }
  return written;
}

}  // namespace restride::test
