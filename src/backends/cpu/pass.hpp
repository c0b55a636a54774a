// Runs all the boxes of a pass as one job for the threads.
#pragma once

#include "runtime/whole_pass.hpp"

namespace restride::cpu {

JointRun prepare_pass(std::span<const Bundle> bundles, const Device& device);

}  // namespace restride::cpu
