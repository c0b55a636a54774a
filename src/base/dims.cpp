#include "restride/dims.hpp"

namespace restride {

std::string to_string(const Dims& dims) {
  std::string list = "[";
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (axis > 0) list += ", ";
    list += std::to_string(dims[axis]);
  }
  return list + "]";
}

}  // namespace restride
