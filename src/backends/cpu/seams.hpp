// Only whole cache lines can be written past the cache, yet runs end anywhere. So the last part of
// each of a tile's runs waits here for the next tile, whose runs mostly go on from there.
#pragma once

#include <cstddef>
#include <cstdint>

namespace restride::cpu {

inline constexpr int64_t kLineBytes = 64;

struct Seams {
  static constexpr int64_t kMostRuns = 1024;

  int64_t count = 0;           // Of the slots in use.
  std::byte* ends[kMostRuns];  // Where each run ended in the destination.
  alignas(kLineBytes) std::byte lines[kMostRuns][kLineBytes];

  // Writes what waits through the cache.
  void release();
};

inline int64_t place_in_line(const std::byte* address) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % kLineBytes);
}

}  // namespace restride::cpu
