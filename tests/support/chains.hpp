// Chains of ops on one or many inputs, and seeded generators of them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/arrays.hpp"

namespace restride::test {

// One of a chain's inputs, or the result of one of its links.
struct Operand {
  bool is_input;
  int index;
};

struct Link {
  DenseCall call;
  std::vector<Operand> operands;
  std::optional<Convert> convert = {};
};

struct PlacedInput {
  DType dtype;
  Placement placement;
};

// Its result is the last link's.
struct ChainCase {
  std::vector<PlacedInput> inputs;
  std::vector<Link> links;
  std::optional<Placement> output = {};  // If there is none, the result is fresh.

  DType dtype_of(Operand operand) const;
  const Dims& shape_of(Operand operand) const;
  Operand result() const { return {false, static_cast<int>(links.size()) - 1}; }
  bool converts() const;

  // Gives each link its operands' values, and returns the last link's.
  template <class T, class Apply>
  T evaluate(const std::vector<T>& xs, const Apply& apply) const {
    std::vector<T> results;
    for (const Link& link : links) {
      std::vector<T> operands;
      for (const auto [is_input, index] : link.operands) {
        operands.push_back(is_input ? xs[index] : results[index]);
      }
      results.push_back(apply(link, operands));
    }
    return results.back();
  }

  // The oracle's answer, one op at a time.
  oracle::Array answer(const std::vector<oracle::Array>& xs) const;

  // The op calls the links one by one, and the twin fuses them. Both refer to this case.
  Call as_call() const;
};

// One call of an op, with contiguous inputs and a fresh output.
ChainCase one_link(const DenseCall& call, DType dtype, const std::optional<Convert>& convert = {});

// Up to six ops, with contiguous inputs and a fresh output. No value has more than about
// `most_elements`. Conversions are added if `converts`, and otherwise every value has this dtype.
ChainCase chain_case(Random& random, DType dtype, int64_t most_elements, bool converts);

// Gives each input, and mostly the output, a random placement.
ChainCase scattered(Random& random, ChainCase plain);

// The generators for Checker::check_random: scattered cases, with every dtype.
ChainCase any_chain(Random& random);
ChainCase any_large_chain(Random& random);               // Up to about 200,000 elements.
ChainCase any_chain_without_conversion(Random& random);  // For a device that cannot convert.

}  // namespace restride::test
