// A model's folder: its checkpoint, and the files that go with that.
#pragma once

#include <string>
#include <vector>

#include "checkpoint/old_checkpoint.hpp"

namespace restride::cli {

inline constexpr std::string_view kShardEnding = ".safetensors";
inline constexpr std::string_view kIndexEnding = ".safetensors.index.json";

// The index, or the one .safetensors file. Of several it takes the one that transformers would.
fs::path checkpoint_in(const fs::path& folder);

// Those of an index, from its folder. None if there is no such file.
std::vector<fs::path> shards_listed_at(const fs::path& index);

// Paths from the old folder.
struct OtherFiles {
  std::vector<fs::path> kept;
  // Copies of the weights, which would still be the old ones, and what is no regular file.
  std::vector<fs::path> left_out;
};

// Hidden folders, such as .git, are passed over, and so is the new folder.
OtherFiles other_files_of(const OldCheckpoint& old, const fs::path& new_folder);

}  // namespace restride::cli
