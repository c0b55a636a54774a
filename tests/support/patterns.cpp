// Random patterns, and their text.
#include <algorithm>

#include "support/calls.hpp"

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

// Up to three numbers whose product is `size`.
Dims random_split(Random& random, int64_t size) {
  Dims extents;
  for (int64_t cuts = random.between(0, 2); cuts > 0; --cuts) {
    int64_t extent = random.between(2, std::max<int64_t>(size / 2, 3));
    while (size % extent != 0) --extent;
    if (extent == 1 && !random.one_in(4)) continue;
    extents.push_back(extent);
    size /= extent;
  }
  extents.push_back(size);
  if (random.one_in(2)) std::reverse(extents.begin(), extents.end());
  return extents;
}

std::string name_of(int64_t factor) { return std::string("a").append(std::to_string(factor)); }

std::string write_side(const std::vector<Dims>& side, const std::vector<std::string>& words) {
  std::string text;
  for (const Dims& factors : side) {
    std::string names;
    for (const int64_t factor : factors) names += (names.empty() ? "" : " ") + words[factor];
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

oracle::Pattern random_pattern_for(Random& random, const Dims& shape, int64_t new_factors) {
  oracle::Pattern pattern;
  for (const int64_t size : shape) {
    Dims& factors = pattern.left.emplace_back();
    if (size == 1 && random.one_in(2)) continue;
    for (const int64_t extent : random_split(random, size)) {
      factors.push_back(pattern.extents.size());
      pattern.extents.push_back(extent);
    }
  }
  for (; new_factors > 0; --new_factors) {
    pattern.extents.push_back(random.one_in(40) ? 0 : random.between(1, 4));
  }
  pattern.right = random_groups(random, random.permutation(pattern.extents.size()));
  return pattern;
}

WrittenPattern write(const oracle::Pattern& pattern) {
  WrittenPattern written;
  int old_factors = 0;
  for (const Dims& factors : pattern.left) old_factors += factors.size();
  std::vector<std::string> words;
  for (int factor = 0; factor < pattern.extents.size(); ++factor) {
    // Every second new factor is written as a number.
    const int64_t extent = pattern.extents[factor];
    const bool is_number = factor >= old_factors && factor % 2 == 0 && extent > 0;
    words.push_back(is_number ? std::to_string(extent) : name_of(factor));
    if (factor >= old_factors && !is_number) written.sizes.push_back({words.back(), extent});
  }
  written.text = write_side(pattern.left, words) + "-> " + write_side(pattern.right, words);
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
