#include "checkpoint/old_checkpoint.hpp"

#include <unordered_set>

#include "files.hpp"
#include "io/shard_index.hpp"

namespace restride::cli {
namespace {

void check_has_tensors(const OldShard& shard, const std::vector<std::string>& names) {
  std::unordered_set<std::string_view> held;
  for (const io::CheckpointEntry& entry : shard.entries) held.insert(entry.name);
  for (const std::string& name : names) {
    if (held.contains(name)) continue;
    fail("the index puts tensor {} in {}, which has none of that name", quote(name),
         shard.file->name());
  }
}

}  // namespace

OldShard::OldShard(io::InputFile& input, fs::path name_in_folder)
    : file(&input), name(std::move(name_in_folder)) {
  const std::string_view bytes = input.map();
  io::Checkpoint content = in_file(input, [&] { return io::read_safetensors(bytes); });
  entries = std::move(content.entries);
  metadata_bytes_ = content.metadata.size();
  const int64_t back = metadata_bytes_ == 0 ? 0 : content.metadata.data() - content.data.data();
  data = input.release(content.data.data());
  metadata_ = data.moved_on(back);
}

std::string OldShard::metadata() const {
  std::string json(metadata_bytes_, '\0');
  io::Descriptor holder;
  metadata_.opened(holder).read(0, json);
  return json;
}

OldCheckpoint::OldCheckpoint(io::InputFile& file, bool is_index) : head(file) {
  if (!is_index) {
    shards.emplace_back(file, fs::path(file.path()).filename());
    return;
  }
  const std::string_view json = file.map();
  for (const auto& [name, tensors] :
       in_file(file, [&] { return io::read_shard_index(json, &index.emplace()); })) {
    const fs::path path = folder() / name;
    std::error_code unknown;  // Opening the file then tells the cause.
    if (fs::is_other(path, unknown))
      fail("the shard {} is not a regular file", quote(path.string()));
    check_has_tensors(shards.emplace_back(other_files.emplace_back(path), name), tensors);
  }
}

fs::path OldCheckpoint::folder() const { return folder_of(head.path()); }

io::InputFile* OldCheckpoint::open_beside(const fs::path& name) {
  const fs::path path = folder() / name;
  const bool is_there = fs::is_regular_file(path) || (fs::is_symlink(path) && !fs::exists(path));
  return is_there ? &other_files.emplace_back(path) : nullptr;
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

}  // namespace restride::cli
