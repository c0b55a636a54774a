// The instruction set that every processor of this build's kind has: NEON, or WebAssembly's.
#include "backends/cpu/simd/simd.hpp"

#ifdef RESTRIDE_SIMD_NATIVE
// The routines take vectors to be of a fixed size.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#include "backends/cpu/simd/wasm_overloads.hpp"
// The routines see only those overloads that come before them.
#include "backends/cpu/simd/routines.hpp"

constinit const restride::cpu::Simd restride::cpu::kNative =
    HWY_NAMESPACE::routines(HWY_ARCH_WASM ? "wasm" : "neon");
#endif
