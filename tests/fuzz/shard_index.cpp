// The input is an index.json.
#include "io/shard_index.hpp"

#include "fuzz.hpp"

namespace restride::test {

namespace {

io::ShardIndex sorted(io::ShardIndex shards) {
  for (auto& [path, tensors] : shards) std::sort(tensors.begin(), tensors.end());
  return shards;
}

}  // namespace

void fuzz(std::string_view input) {
  const auto shards = unless_refused([&] { return io::read_shard_index(input); });
  if (!shards) return;
  for (const auto& [path, tensors] : *shards) {
    require(!path.empty() && path[0] != '/' && ('/' + path + '/').find("/../") == std::string::npos,
            "a shard lies outside the folder");
  }
  io::WeightMap weight_map;
  for (const auto& [path, tensors] : *shards) {
    for (const std::string& name : tensors) weight_map.emplace_back(name, path);
  }
  const auto updated =
      unless_refused([&] { return io::updated_shard_index(input, weight_map, 12, 3); });
  if (updated) {
    require(sorted(io::read_shard_index(*updated)) == sorted(*shards),
            "the new index names other shards");
  }
}

}  // namespace restride::test
