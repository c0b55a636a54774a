// The choices that shape a schedule. Any of them can be forced by words such as
// "cpu.transpose stream=0 tile=8192", which stand in place of a kernel's name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace restride::cpu {

// Sizes are in bytes. -1 leaves a choice to the schedule.
struct Settings {
  std::string_view kernel = {};
  int64_t stream = -1;  // Whether the destination is written past the cache.
  // A tile grows until it has these runs and this size.
  int64_t src_run = -1;
  int64_t dst_run = -1;
  int64_t tile = -1;
  // The same for a block. Its tiles follow each other, on one thread.
  int64_t src_block = -1;
  int64_t dst_block = -1;
  // How far ahead each side is prefetched, if at all. If both are, the further counts for both.
  int64_t src_ahead = -1;
  int64_t dst_ahead = -1;
  int64_t pack = -1;    // Whether a tile's source is first copied to scratch memory as it lies.
  int64_t gather = -1;  // A Gathering, for boxes that lie side by side.
  int64_t tasks = -1;   // For each thread.
};

// Refuses an unknown word.
Settings parse_settings(std::string_view words);

// The words for those that are set, without the kernel.
std::string to_string(const Settings& settings);

}  // namespace restride::cpu
