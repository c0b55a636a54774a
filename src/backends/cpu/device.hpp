#pragma once

#include "restride/device.hpp"

namespace restride::cpu {

const Device& device();

IndexFunction prepare_index(const IndexPlan& plan, const Device& device);

}  // namespace restride::cpu
