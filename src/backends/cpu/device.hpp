#pragma once

#include "restride/device.hpp"

namespace restride::cpu {

const Device& device();

}  // namespace restride::cpu
