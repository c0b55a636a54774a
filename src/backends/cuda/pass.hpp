// Puts the small boxes of a pass into as few launches as their tables allow.
#pragma once

#include "runtime/whole_pass.hpp"

namespace restride::cuda {

// Null unless the device is one of this back end's.
PassEntry pass_entry(const Device& device);

}  // namespace restride::cuda
