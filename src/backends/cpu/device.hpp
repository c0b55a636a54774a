#pragma once

#include "runtime/prepared_pass.hpp"

namespace restride::cpu {

const Device& device();

// `forced` has the words of settings.hpp. Null if the kernel that they name refuses the pass.
std::unique_ptr<PreparedPass> prepare_on_cpu(Pass&& pass, std::string_view forced);
IndexFunction prepare_index(const IndexPlan& plan, const Device& device);

}  // namespace restride::cpu
