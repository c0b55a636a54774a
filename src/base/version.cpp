#include "restride/version.hpp"

namespace restride {

std::string_view version() { return RESTRIDE_VERSION; }

}  // namespace restride
