// The steps that keep a companion's numbers with the elements of its weight, as those move.
#pragma once

#include <vector>

#include "checkpoint/model.hpp"

namespace restride::cli {

struct ScaleSteps {
  Chain chain;                // With a result for each of the weight's.
  std::vector<Block> blocks;  // For each result.
  // It is right only if the inputs are equal, since weights are joined along an axis that has one
  // number.
  bool needs_equal_inputs = false;
};

// There is a companion for each input of the weight's steps, which do not convert. Refuses steps
// that would part an element from its number.
ScaleSteps follow(const Chain& weight_steps, const std::vector<const NamedTensor*>& companions);

}  // namespace restride::cli
