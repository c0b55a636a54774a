#pragma once

#include <string_view>

#include "restride/export.hpp"

namespace restride {

/// The version of the library that is linked, as "major.minor.patch".
RESTRIDE_API std::string_view version();

}  // namespace restride
