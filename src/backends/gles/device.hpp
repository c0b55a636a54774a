#pragma once

#include "restride/device.hpp"

namespace restride::gles {

// The device named "gles". Throws an Error that says why, if there is no context to use.
const Device& device();

}  // namespace restride::gles
