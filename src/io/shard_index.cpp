#include "io/shard_index.hpp"

#include <algorithm>
#include <filesystem>

#include "base/arithmetic.hpp"
#include "base/check.hpp"
#include "io/json.hpp"
#include "io/safetensors_json.hpp"

namespace restride::io {
namespace {

std::string shard_path(const std::string& name) {
  const std::filesystem::path path(name);
  if (path.is_absolute() || std::find(path.begin(), path.end(), "..") != path.end()) {
    fail("the shard {} leads out of the index's folder", quote(name));
  }
  const std::filesystem::path normal = path.lexically_normal();
  if (!normal.has_filename() || normal == "." || name.find('\0') != std::string::npos) {
    fail("the shard {} is not the name of a file", quote(name));
  }
  return normal;
}

}  // namespace

ShardIndex read_shard_index(std::string_view json, std::string* rest) {
  Json index = parse_json(json, "the index");
  if (!index.contains("weight_map") || !index["weight_map"].is_object()) {
    fail("this is not the index of a checkpoint: it has no weight_map");
  }
  const Json metadata = index.value("metadata", Json());
  if (!metadata.is_null() && !metadata.is_object()) fail("its metadata is not an object");
  ShardIndex as_spelled;
  for (const auto& [tensor, shard] : index["weight_map"].get_ref<const Json::object_t&>()) {
    if (!shard.is_string()) fail("the shard of tensor {} is not a string", quote(tensor));
    as_spelled[shard.get_ref<const std::string&>()].push_back(tensor);
  }
  ShardIndex shards;
  for (auto& [name, tensors] : as_spelled) {
    std::vector<std::string>& all = shards[shard_path(name)];
    std::move(tensors.begin(), tensors.end(), std::back_inserter(all));
  }
  index["weight_map"].clear();
  if (rest != nullptr) *rest = index.dump();
  return shards;
}

std::string updated_shard_index(std::string_view json, WeightMap tensors, int64_t total_size,
                                int64_t added_elements) {
  Json index = parse_json(json, "the index");
  index["weight_map"] = Json::object();
  Json& metadata = index["metadata"];
  metadata["total_size"] = total_size;
  const auto parameters = metadata.find("total_parameters");
  if (added_elements != 0 && parameters != metadata.end() && parameters->is_number_integer()) {
    *parameters = checked_add(parameters->get<int64_t>(), added_elements);
  }
  // As a tree, the map would take several times the time and the memory.
  constexpr std::string_view kMapStart = "\n  \"weight_map\": {";
  const std::string rest = index.dump(2) + '\n';
  const size_t inside = rest.find(kMapStart) + kMapStart.size();
  std::string whole = rest.substr(0, inside);
  std::sort(tensors.begin(), tensors.end());
  for (const auto& [name, shard] : tensors) {
    whole += text("{}\n    {}: {}", whole.size() > inside ? "," : "", json_string(name),
                  json_string(shard));
  }
  return std::move(whole) + "\n  " + rest.substr(inside);
}

}  // namespace restride::io
