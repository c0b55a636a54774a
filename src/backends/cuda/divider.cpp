#include "backends/cuda/divider.hpp"

#include <libdivide.h>

namespace restride::cuda {

// libdivide halves a number before it shifts it, to make room for the top bit. Our dividends lack
// that bit, so the halving becomes one more place of the shift.

template <>
Divider<uint32_t> Divider<uint32_t>::by(int64_t divisor) {
  if (divisor == 1) return {};
  const auto value = static_cast<uint32_t>(divisor);
  const auto prepared = libdivide::libdivide_u32_branchfree_gen(value);
  return {value, prepared.magic, prepared.more + 1};
}

template <>
Divider<uint64_t> Divider<uint64_t>::by(int64_t divisor) {
  if (divisor == 1) return {};
  const auto value = static_cast<uint64_t>(divisor);
  const auto prepared = libdivide::libdivide_u64_branchfree_gen(value);
  return {value, prepared.magic, prepared.more + 1};
}

}  // namespace restride::cuda
