// The plan that C holds, and running one.
#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "restride/plan.hpp"
#include "tensors.hpp"

struct restride_plan {
  restride::Plan plan;
  DLTensor like;  // The first input's device and dtype, as DLPack names them.
  // Those that it was planned with. Only their addresses are kept, since they may be gone by now.
  std::set<const restride_convert*> converts;
  mutable std::once_flag explained = {};
  mutable std::string explanation = {};
};

namespace restride::c {

inline const restride_convert* convert_in(const restride_options* options) {
  return options != nullptr ? options->convert : nullptr;
}

// Runs on one tensor, or with a count on an array of them.
void run(const Plan& plan, const DLTensor* x, std::optional<int> count, const DLTensor* out,
         const restride_options* options);

}  // namespace restride::c
