// Random chains with several results, indices and scales, checked against their definitions. Each
// check returns what went wrong, or nothing. A forced kernel may refuse the chain.
#pragma once

#include <string>

#include "restride/device.hpp"
#include "support/random.hpp"

namespace restride::test {

std::string check_random_split(Random& random, const Device& device, std::string_view kernel = {});
std::string check_random_take(Random& random, const Device& device, std::string_view kernel = {});
std::string check_random_quantizing(Random& random, const Device& device,
                                    std::string_view kernel = {});

}  // namespace restride::test
