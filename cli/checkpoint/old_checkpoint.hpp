// The checkpoint that is read: one .safetensors file, or an index and the shards that it names.
#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/safetensors.hpp"

namespace restride::cli {

namespace fs = std::filesystem;

struct OldShard {
  OldShard(io::InputFile& input, fs::path name_in_folder);

  std::string metadata() const;

  const io::InputFile* file;
  fs::path name;  // From the checkpoint's folder.
  std::vector<io::CheckpointEntry> entries;
  io::FilePlace data;

 private:
  io::FilePlace metadata_;
  size_t metadata_bytes_;
};

struct OldCheckpoint {
  OldCheckpoint(io::InputFile& file, bool is_index);

  fs::path folder() const;
  // The file of this name in its folder, if there is one. It stays open.
  io::InputFile* open_beside(const fs::path& name);

  const io::InputFile& head;         // The index, or the one file.
  std::optional<std::string> index;  // Without its shards.
  std::vector<OldShard> shards;
  std::deque<io::InputFile> other_files;  // All that were opened but the head.
};

// "." for a bare name.
fs::path folder_of(const fs::path& path);

}  // namespace restride::cli
