// Many boxes as the argument of one launch. Like scales and constants, the table travels with the
// launch, so it needs no memory on the GPU, and a CUDA graph that captured it owns all of it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cuda/runtime.hpp"
#include "backends/cuda/walk.hpp"

namespace restride::cuda {

enum class BoxKind : uint8_t { Copy, Fill, Convert };

// In the offsets that a bundle's loops give, its sources lie 2^kSourceBits apart.
inline constexpr int kSourceBits = 52;

// One box, or a bundle of them. Its items are words, or the elements of a conversion.
struct BoxEntry {
  std::byte* dst;
  uint32_t first_block;
  // Where its parts start in the table's lists.
  uint16_t first_loop;
  uint16_t first_source;
  uint16_t first_scale;
  uint8_t depth;
  BoxKind kind;
  uint8_t word_bytes;
  // The rest is for a conversion.
  uint8_t from;  // An index into SourceTypes.
  uint8_t to;    // An index into ResultTypes.
  bool aligned;
};

// 64 images with three loops and three scales each fit.
struct BoxTable {
  static constexpr int kEntries = 96;
  static constexpr int kLoops = 256;
  static constexpr int kSources = 256;
  static constexpr int kScales = 512;

  int count;
  BoxEntry entries[kEntries];  // In the order of their blocks.
  WalkLoop<uint32_t> loops[kLoops];
  uint64_t sources[kSources];  // An address; or a fill's constant, repeated to 8 bytes.
  float scales[kScales];
  float biases[kScales];
};

void launch_boxes(const BoxTable& table, int64_t blocks, const Queue& queue);

}  // namespace restride::cuda
