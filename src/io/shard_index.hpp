// The index.json of a checkpoint that is cut into shards, as Hugging Face's libraries write it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace restride::io {

// The names of the tensors in each shard, by the shard's path from the index's folder. No path
// leads out of that folder.
using ShardIndex = std::map<std::string, std::vector<std::string>>;

// `rest` gets the same index with no shards, which is quicker to read again.
ShardIndex read_shard_index(std::string_view json, std::string* rest = nullptr);

// Each tensor's name and its shard's path.
using WeightMap = std::vector<std::pair<std::string_view, std::string_view>>;

// The same index for other tensors, which have `total_size` bytes, and `added_elements` more
// elements.
std::string updated_shard_index(std::string_view json, WeightMap tensors, int64_t total_size,
                                int64_t added_elements);

}  // namespace restride::io
