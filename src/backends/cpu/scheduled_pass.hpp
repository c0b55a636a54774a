// A pass with its schedule: what the CPU makes of Device::prepare.
#pragma once

#include "runtime/prepared_pass.hpp"

namespace restride::cpu {

// `forced` has the words of settings.hpp. Null if the kernel that they name refuses the pass.
std::unique_ptr<PreparedPass> prepare_on_cpu(Pass pass, std::string_view forced);

}  // namespace restride::cpu
