// Checkpoints: one .safetensors file, or an index.json and the shards that it names.
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <list>
#include <set>

#include "checkpoint_rewrite.hpp"
#include "console.hpp"
#include "files.hpp"
#include "io/shard_index.hpp"

namespace restride::cli {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// The name in its folder that a path stands for. Links are followed up to that folder only.
fs::path entry_of(const fs::path& path) {
  return fs::weakly_canonical(fs::absolute(folder_of(path))) / path.filename();
}

void check_has_tensors(const Shard& shard, const std::vector<std::string>& names) {
  std::set<std::string_view> held;
  for (const io::CheckpointEntry& entry : shard.content.entries) held.insert(entry.name);
  for (const std::string& name : names) {
    if (held.contains(name)) continue;
    fail("the index puts tensor {} in {}, which has none of that name", quote(name),
         shard.file->name());
  }
}

struct ShardedCheckpoint {
  ShardedCheckpoint(const fs::path& index_path, io::InputFile& index)
      : path(index_path), json(index.map()) {
    allow_many_open_files();
    for (const auto& [name, tensors] : in_file(index, [&] { return io::read_shard_index(json); })) {
      const fs::path shard = folder_of(path) / name;
      std::error_code unknown;  // Opening the file then tells the cause.
      if (fs::is_other(shard, unknown))
        fail("the shard {} is not a regular file", quote(shard.string()));
      names.emplace_back(name);
      check_has_tensors(shards.emplace_back(files.emplace_back(shard)), tensors);
    }
  }

  fs::path path;
  std::string_view json;
  std::vector<fs::path> names;  // From the index's folder.
  std::deque<io::InputFile> files;
  std::vector<Shard> shards;
};

io::ShardIndex shards_listed_at(const fs::path& path) {
  if (!fs::is_regular_file(path)) return {};
  io::InputFile index(path);
  return in_file(index, [&] { return io::read_shard_index(index.map()); });
}

// The new shards keep their names. A file of that name is replaced only along with its index.
void check_destination(const ShardedCheckpoint& old, const fs::path& new_index) {
  const fs::path folder = entry_of(new_index).parent_path();
  const bool is_in_place = entry_of(new_index) == entry_of(old.path);
  std::set<fs::path> in_use;
  for (const fs::path& name : old.names) {
    in_use.insert(
        {entry_of(folder_of(old.path) / name), fs::canonical(folder_of(old.path) / name)});
  }
  std::optional<io::ShardIndex> replaced;
  for (const fs::path& name : old.names) {
    const fs::path shard = entry_of(folder / name);
    if (*shard.lexically_relative(folder).begin() == "..") {
      fail("the shard {} leads out of the new index's folder, by a link", quote(name.string()));
    }
    if (shard == entry_of(new_index)) fail("the new index has the name of a shard");
    if (!is_in_place && in_use.contains(shard)) {
      fail(
          "the new shard {} would replace one that the old index needs; name another folder, or "
          "the old index itself",
          quote(name.string()));
    }
    if (!fs::is_regular_file(shard)) continue;
    if (!replaced) replaced = shards_listed_at(new_index);
    if (!replaced->contains(name.string())) {
      fail("the new shard {} would replace a file that is no part of {}; name another folder",
           quote(name.string()), quote(new_index.string()));
    }
  }
}

// Folders that are removed again if they stay empty.
class NewFolders {
 public:
  NewFolders() = default;
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;
  ~NewFolders() {
    while (!made_.empty()) made_.pop_back();
  }

  void make(const fs::path& folder) {
    fs::path part;
    for (const fs::path& name : folder) {
      const io::HeldSignals held;
      part /= name;
      if (::mkdir(part.c_str(), 0777) == 0) {
        made_.emplace_back(part);
      } else if (const int error = errno; !fs::is_directory(part)) {
        io::fail_to("make the folder", quote(part.string()), error);
      }
    }
  }

 private:
  std::list<io::TemporaryPath> made_;
};

void write_shards(const ShardedCheckpoint& old, const io::InputFile& old_index,
                  const CheckpointRewrite& rewrite, const std::string& json, const fs::path& path) {
  constexpr auto kOnlyFiles = io::OutputFile::Streams::Refuse;
  NewFolders folders;
  folders.make(folder_of(path));
  io::OutputFile index(path, {&old_index}, kOnlyFiles);
  std::deque<io::OutputFile> shards;
  for (size_t i = 0; i < old.names.size(); ++i) {
    const fs::path shard = folder_of(path) / old.names[i];
    folders.make(folder_of(shard));
    shards.emplace_back(shard, io::OutputFile::Inputs{&old.files[i]}, kOnlyFiles);
  }
  check_destination(old, path);  // Again: until now another run could write there.
  index.write(json);
  rewrite.write(shards);
  in_file(old_index, [&] { old_index.check_unchanged(); });
  io::OutputFile::commit(shards, index);
}

void describe(const std::vector<Shard>& shards) {
  for (const Shard& shard : shards) {
    for (const io::CheckpointEntry& entry : shard.content.entries)
      print(describe_entry(entry) + '\n');
  }
}

}  // namespace

void transform_safetensors(const Request& request, io::InputFile& input) {
  std::vector<Shard> shards;
  shards.emplace_back(input);
  const auto rewrite =
      in_file(input, [&] { return CheckpointRewrite(request.transforms, shards); });
  if (request.dry_run) {
    rewrite.print_changes();
  } else {
    std::deque<io::OutputFile> outputs;
    outputs.emplace_back(request.output, io::OutputFile::Inputs{&input});
    rewrite.write(outputs);
    outputs[0].commit();
  }
}

void transform_shards(const Request& request, io::InputFile& index) {
  const ShardedCheckpoint old(request.inputs[0], index);
  const auto rewrite =
      in_file(index, [&] { return CheckpointRewrite(request.transforms, old.shards); });
  const std::string json =
      io::updated_shard_index(old.json, rewrite.total_bytes(), rewrite.added_elements());
  if (!request.output.empty()) check_destination(old, request.output);
  if (request.dry_run) {
    rewrite.print_changes();
  } else {
    write_shards(old, index, rewrite, json, request.output);
  }
}

void describe_safetensors(io::InputFile& input) {
  std::vector<Shard> shards;
  shards.emplace_back(input);
  describe(shards);
}

void describe_shards(const Request& request, io::InputFile& index) {
  describe(ShardedCheckpoint(request.inputs[0], index).shards);
}

}  // namespace restride::cli
