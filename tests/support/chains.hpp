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
  // Indices, scales and zero points have these elements. Any other input may hold noise.
  std::optional<oracle::Array> elements = {};
  bool stays_on_host = false;
};

// A further result of a fused chain. Without a placement it is contiguous.
struct OtherResult {
  Operand value;
  std::optional<Placement> output = {};
};

// Its first result is the last link's.
struct ChainCase {
  std::vector<PlacedInput> inputs;
  std::vector<Link> links;
  std::optional<Placement> output = {};  // If there is none, the result is fresh.
  std::vector<OtherResult> others = {};

  DType dtype_of(Operand operand) const;
  const Dims& shape_of(Operand operand) const;
  Operand result() const { return {false, static_cast<int>(links.size()) - 1}; }
  bool converts() const;
  bool has_operands() const;

  // Gives each link its operands' values, and returns the results.
  template <class T, class Apply>
  std::vector<T> evaluate(const std::vector<T>& xs, const Apply& apply) const {
    std::vector<T> values;
    const auto value_of = [&](Operand x) { return x.is_input ? xs[x.index] : values[x.index]; };
    for (const Link& link : links) {
      std::vector<T> operands;
      for (const Operand operand : link.operands) operands.push_back(value_of(operand));
      values.push_back(apply(link, operands));
    }
    std::vector<T> results{values.back()};
    for (const OtherResult& other : others) results.push_back(value_of(other.value));
    return results;
  }

  // The oracle's answers, one op at a time.
  std::vector<oracle::Array> answers(const std::vector<oracle::Array>& xs) const;

  // The op calls the links one by one and gives the first result, and the twin fuses them. Both
  // refer to this case.
  Call as_call() const;
};

// One call of an op, with contiguous inputs and a fresh output.
ChainCase one_link(const DenseCall& call, DType dtype, const std::optional<Convert>& convert = {});

// Up to six ops, with contiguous inputs and fresh outputs. No value has more than about
// `max_elements`. Unless it `converts`, all data keeps this dtype.
ChainCase chain_case(Random& random, DType dtype, int64_t max_elements, bool converts);

// Gives each input, and mostly the output, a random placement.
ChainCase scattered(Random& random, ChainCase plain);

// The generators for Checker::check_random: scattered cases, with every dtype.
ChainCase any_chain(Random& random);
ChainCase any_large_chain(Random& random);               // Up to about 200,000 elements.
ChainCase any_chain_without_conversion(Random& random);  // For a device that cannot convert.
ChainCase any_chain_with_operands(Random& random);       // With a split, a take or a quantisation.

}  // namespace restride::test
