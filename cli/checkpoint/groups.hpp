// The tensors that a line's --from finds.
#pragma once

#include <vector>

#include "checkpoint/model.hpp"

namespace restride::cli {

// What becomes one tensor, or one tensor that becomes several.
struct Group {
  std::vector<NamedTensor*> members;
  Fields fields;  // Those that the members share. They refer to the members' names.
};

// Every tensor that a pattern matches, on its own.
std::vector<Group> find_matches(const Transform& line, const Model& model);

// For a line that cuts or joins. Companions are left out, since they follow their weights. Refuses
// a group that lacks a member.
std::vector<Group> find_groups(const Transform& line, const Model& model);

}  // namespace restride::cli
