#pragma once

#include <vector>

#include "plan/pass.hpp"

namespace restride::io {

// A pass with one destination, which holds so many of the old ones from `first`, end to end.
struct PassOfSome {
  Pass pass;
  int first;
  int count;
};

// Destinations that are made alike stay together, since their elements may be neighbours in the
// source.
std::vector<PassOfSome> split_by_destination(Pass pass);

}  // namespace restride::io
