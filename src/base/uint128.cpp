#include "base/uint128.hpp"

#include <libdivide.h>

namespace restride {

uint64_t divide(Uint128& n, uint64_t divisor) {
  uint64_t remainder = n.high % divisor;
  n.high /= divisor;
  n.low = libdivide::libdivide_128_div_64_to_64(remainder, n.low, divisor, &remainder);
  return remainder;
}

}  // namespace restride
