// For a test that walks the op table through an interface: a random call of any row, with inputs
// and the oracle's answer.
//
//   for (const Op* op : all_ops()) {
//     const Example example = random_example(random, op->name, int32);
//     ... call the op with example.arguments, or table_arguments(example.arguments) ...
//   }
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/arrays.hpp"

namespace restride::test {

struct Example {
  std::string text;                   // For a failure's message.
  std::vector<Given> arguments;       // One for each of the op's parameters.
  std::vector<oracle::Array> inputs;  // A GivenTensor names one of those after the first.
  bool is_list;
  std::optional<Convert> convert;
  oracle::Array result;
  Dims dense_shape;  // For a sparse op, the shape that the new indices refer to.
  std::vector<oracle::Array> parts = {};  // For an op that gives a list, whose first is `result`.
};

// Throws std::invalid_argument for an op that has no generator. A sparse op ignores the dtype. With
// `converts`, a dense op that copies also gets a Convert, and no element is a NaN or infinite.
Example random_example(Random& random, std::string_view op, DType dtype, bool converts = false);

}  // namespace restride::test
