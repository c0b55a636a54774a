// Cuts a pass from files to one file into blocks that fit a buffer. A block's runs are long in both
// files, so that each page is read and written about once, and with few calls to the system.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "io/runs.hpp"
#include "plan/pass.hpp"

namespace restride::io {

// Copies that fill a buffer, and where that goes. Their sources are still places in the files.
struct Block {
  std::vector<BoxCopy> copies;
  Runs destination;
};

int64_t written_bytes(const Pass& pass);

// No block has more than `max_bytes`, unless a single element does.
void cut_into_blocks(const Pass& pass, int64_t max_bytes, const std::function<void(Block)>& take);

// Boxes with short runs must be written together, and a transposed one would then be read many
// times over. Returns a pass that first puts those into a temporary, and makes `pass` read them
// from there as its source number `temporary`. It has no copies if none needs this.
Pass split_off_scattered_reads(Pass& pass, int temporary, int64_t max_bytes);

}  // namespace restride::io
