#include "backends/cpu/simd/simd.hpp"

#ifdef RESTRIDE_SIMD_X86
#define HWY_BASELINE_TARGETS (HWY_SSE4 | HWY_SCALAR)
#include "backends/cpu/simd/routines.hpp"

constinit const restride::cpu::Simd restride::cpu::kSse4 = HWY_NAMESPACE::routines("sse4");
#endif
