// AVX-512 has its own version of the routines that measure faster with it. The others are AVX2's,
// and most of those rely on vectors of at most two lanes.
#include "backends/cpu/simd/simd.hpp"

#ifdef RESTRIDE_SIMD_X86
#define HWY_BASELINE_TARGETS (HWY_AVX3 | HWY_SCALAR)
#include "backends/cpu/simd/convert.hpp"
#include "base/once.hpp"

namespace restride::cpu {

const Simd& avx512() {
  static constinit std::atomic<Simd*> instance = nullptr;
  return made_once(instance, [] {
    auto simd = std::make_unique<Simd>(kAvx2);
    simd->name = "avx512";
    simd->convert = HWY_NAMESPACE::convert_routine;
    return simd;
  });
}

}  // namespace restride::cpu
#endif
