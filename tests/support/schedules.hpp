#pragma once

#include <string>

#include "support/random.hpp"

namespace restride::test {

// Words for Options::kernel that force some of the CPU schedule's choices, whether wise or not.
inline std::string any_schedule(Random& random) {
  std::string words;
  const auto add = [&](const char* name, int value) {
    if (random.one_in(2)) words += std::string(name) + "=" + std::to_string(value) + " ";
  };
  add("stream", random.pick({0, 1, 1}));
  add("pack", random.pick({0, 1}));
  add("gather", random.pick({0, 1, 2}));
  add("tile", random.pick({1, 100, 700, 4096, 1 << 30}));
  for (const char* name : {"src_run", "dst_run", "src_block", "dst_block"}) {
    add(name, random.pick({1, 16, 50, 256, 5000, 1 << 30}));
  }
  for (const char* name : {"src_ahead", "dst_ahead"}) add(name, random.pick({0, 1, 9000, 1 << 30}));
  return words + "tasks=" + std::to_string(random.pick({1, 2, 40}));
}

}  // namespace restride::test
