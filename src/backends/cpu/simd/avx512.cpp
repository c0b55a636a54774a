#include "backends/cpu/simd/simd.hpp"

#ifdef RESTRIDE_SIMD_X86
#define HWY_BASELINE_TARGETS (HWY_AVX3 | HWY_SCALAR)
#include "backends/cpu/simd/routines.hpp"

constinit const restride::cpu::Simd restride::cpu::kAvx512 = HWY_NAMESPACE::routines("avx512");
#endif
