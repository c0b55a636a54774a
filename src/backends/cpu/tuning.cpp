#include "backends/cpu/tuning.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <vector>

#include "base/check.hpp"
#include "base/once.hpp"
#include "runtime/default_executor.hpp"

// clang-cl has __builtin_cpu_supports, but not the library that it needs.
#if defined(RESTRIDE_SIMD_X86) && defined(_MSC_VER)
#include <isa_availability.h>
extern "C" int __isa_available;
#endif

namespace restride::cpu {
namespace {

constexpr int64_t kKiB = 1024;

// RESTRIDE_ISA names the best set that may be used.
std::string_view isa_cap() {
  constexpr std::string_view kKnown[] = {"", "scalar", "sse4", "avx2", "avx512", "neon", "wasm"};
  const char* variable = std::getenv("RESTRIDE_ISA");
  std::string cap = variable != nullptr ? variable : "";
  for (char& c : cap) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c;
  const auto* known = std::find(std::begin(kKnown), std::end(kKnown), cap);
  if (known == std::end(kKnown)) {
    fail("RESTRIDE_ISA is {}; it must be scalar, sse4, avx2, avx512, neon or wasm", quote(cap));
  }
  return *known;
}

std::vector<const Simd*> find_instruction_sets() {
  std::vector<const Simd*> sets;
#if defined(RESTRIDE_SIMD_X86)
#if defined(_MSC_VER)
  [[maybe_unused]] const bool has_avx512 = false;
  [[maybe_unused]] const bool has_avx2 = __isa_available >= __ISA_AVAILABLE_AVX2;
  [[maybe_unused]] const bool has_sse4 = __isa_available >= __ISA_AVAILABLE_SSE42;
#else
  __builtin_cpu_init();
  // Highway's AVX2 also uses these two, and F16C, which every processor with FMA has.
  [[maybe_unused]] const bool has_avx2 = __builtin_cpu_supports("avx2") &&
                                         __builtin_cpu_supports("bmi2") &&
                                         __builtin_cpu_supports("fma");
  // The processors that have AVX-512 but lack VBMI lower their clock for it.
  [[maybe_unused]] const bool has_avx512 =
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi");
  [[maybe_unused]] const bool has_sse4 = __builtin_cpu_supports("sse4.2");
#endif
#ifndef RESTRIDE_WITHOUT_AVX512
  if (has_avx2 && has_avx512) sets.push_back(&kAvx512);
#endif
#ifndef RESTRIDE_WITHOUT_AVX2
  if (has_avx2) sets.push_back(&kAvx2);
#endif
#ifndef RESTRIDE_WITHOUT_SSE4
  if (has_sse4) sets.push_back(&kSse4);
#endif
#elif defined(RESTRIDE_SIMD_NATIVE)
  sets.push_back(&kNative);
#endif
  return sets;
}

// The name of a set that the processor lacks caps nothing.
const Simd* choose_simd() {
  const std::string_view cap = isa_cap();
  const std::span<const Simd* const> sets = instruction_sets();
  if (cap == "scalar" || sets.empty()) return nullptr;
  const auto named =
      std::find_if(sets.begin(), sets.end(), [&](const Simd* set) { return set->name == cap; });
  return named != sets.end() ? *named : sets[0];
}

// Linux lists the caches as L1 data, L1 code, L2 and L3. Elsewhere a common size stands in.
int64_t cache_bytes([[maybe_unused]] int index, int64_t common_size) {
#if defined(__linux__)
  const std::string path = text("/sys/devices/system/cpu/cpu0/cache/index{}/size", index);
  if (std::FILE* file = std::fopen(path.c_str(), "re")) {
    char line[16] = {};
    const bool was_read = std::fgets(line, sizeof line, file) != nullptr;
    std::fclose(file);
    const int64_t kibibytes = was_read ? std::strtoll(line, nullptr, 10) : 0;
    if (kibibytes > 0) return kibibytes * kKiB;
  }
#endif
  return common_size;
}

// A Xeon's L3 cache is little faster than main memory. Nearly all of Intel's processors that have
// AVX-512 are Xeons.
bool is_xeon() {
#if defined(RESTRIDE_SIMD_X86) && !defined(_MSC_VER)
  return __builtin_cpu_is("intel") && __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

Tuning detect() {
  // A server's whole L3 is shared by many cores; a few threads seldom keep more than this.
  const int64_t l3_bytes = std::min(cache_bytes(3, 8192 * kKiB), 32768 * kKiB);
  const int64_t l2_bytes = cache_bytes(2, 512 * kKiB);
  return {.simd = choose_simd(),
          .l1_bytes = cache_bytes(0, 32 * kKiB),
          .l2_bytes = l2_bytes,
          .stream_bytes = std::min(l3_bytes / 4 * 3, is_xeon() ? 10 * l2_bytes : INT64_MAX),
          .thread_bytes = 128 * kKiB,
          .threads = usable_cpus()};
}

}  // namespace

std::span<const Simd* const> instruction_sets() {
  static constinit std::atomic<std::vector<const Simd*>*> sets = nullptr;
  return made_once(
      sets, [] { return std::make_unique<std::vector<const Simd*>>(find_instruction_sets()); });
}

Tuning& tuning() {
  static constinit std::atomic<Tuning*> instance = nullptr;
  return made_once(instance, [] { return std::make_unique<Tuning>(detect()); });
}

}  // namespace restride::cpu
