// Puts a new checkpoint in its place: all of it, or nothing.
#pragma once

#include "checkpoint/new_checkpoint.hpp"

namespace restride::cli {

// Refuses an output that would cost a file which is no part of what it replaces. Returns the parts
// of that which no new file takes the place of.
std::vector<std::string> check_destination(const OldCheckpoint& old, const NewCheckpoint& fresh);

// `operands` are the files that the lines read. The buffers leave room for `held_bytes` of memory.
void write_checkpoint(const OldCheckpoint& old, const NewCheckpoint& fresh,
                      const io::OutputFile::Inputs& operands, int64_t held_bytes);

}  // namespace restride::cli
