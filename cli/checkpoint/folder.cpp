#include "checkpoint/folder.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "files.hpp"
#include "io/bytes.hpp"
#include "io/shard_index.hpp"

namespace restride::cli {
namespace {

bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

std::set<fs::path> names_in(const fs::path& folder) {
  std::error_code error;
  std::set<fs::path> names;
  for (const fs::path& path : fs::directory_iterator(folder, error)) names.insert(path.filename());
  if (error) io::fail_to("read the folder", quote(folder.string()), error.value());
  return names;
}

bool has(std::string_view name, std::string_view part) {
  return name.find(part) != std::string_view::npos;
}

// The ending that tells a format of weights, or nothing.
std::string weights_ending(const fs::path& path) {
  constexpr std::string_view kEndings =
      " .safetensors .pt .pth .ckpt .gguf .ggml .h5 .keras .msgpack .onnx .onnx_data .data .ot"
      " .tflite .pb .mlmodel .nemo .distcp .npz .pdparams .pte .engine ";
  const std::string name = io::lower_case(path.filename().string());
  std::string ending = fs::path(name).extension();
  if (ending.starts_with(".data-")) return ".data";  // TensorFlow's shards.
  // Tokenizers and the arguments of training come as .bin too.
  const bool is_it = ending == ".bin"
                         ? has(name, "model") || has(name, "weight") || has(name, "optimizer")
                         : !ending.empty() && has(kEndings, ' ' + ending + ' ');
  return is_it ? ending : "";
}

// Weights that are too few to be a copy, even at one bit for each float32, are another part of the
// model, such as a head or the speakers' embeddings. It does not load without them.
class CopyFinder {
 public:
  CopyFinder(const OldCheckpoint& old, const std::vector<fs::path>& names) {
    for (const OldShard& shard : old.shards) checkpoint_bytes_ += shard.file->size().value();
    for (const fs::path& name : names)
      bytes_[{name.parent_path(), weights_ending(name)}] += fs::file_size(old.folder() / name);
  }

  bool is_copy(const fs::path& name) const {
    const std::string lower = io::lower_case(name.filename().string());
    if (lower.ends_with(".json")) return has(lower, ".index.");
    const std::string ending = weights_ending(name);
    if (ending.empty()) return false;
    return (!name.has_parent_path() && has(lower, "model")) ||
           bytes_.at({name.parent_path(), ending}) >= checkpoint_bytes_ / 32;
  }

 private:
  uintmax_t checkpoint_bytes_ = 0;
  std::map<std::pair<fs::path, std::string>, uintmax_t> bytes_;  // By folder and ending.
};

}  // namespace

fs::path checkpoint_in(const fs::path& folder) {
  std::set<fs::path> found = names_in(folder);
  std::erase_if(found, [](const fs::path& name) {
    const std::string lower = io::lower_case(name.string());
    return is_hidden(name) || !(lower.ends_with(kShardEnding) || lower.ends_with(kIndexEnding));
  });
  const std::set<fs::path> usual = {"model.safetensors", "model.safetensors.index.json"};
  if (std::any_of(usual.begin(), usual.end(), [&](auto& name) { return found.contains(name); })) {
    std::erase_if(found, [&](const fs::path& name) { return !usual.contains(name); });
  }
  for (const fs::path& name : std::set(found)) {
    if (found.size() == 1 || !io::lower_case(name.string()).ends_with(kIndexEnding)) continue;
    for (const fs::path& shard : shards_listed_at(folder / name)) found.erase(shard);
  }
  if (found.empty()) fail("the folder {} holds no .safetensors file", quote(folder.string()));
  if (found.size() > 1) {
    fail("the folder {} holds several checkpoints, such as {} and {}; name one",
         quote(folder.string()), quote(found.begin()->string()), quote(found.rbegin()->string()));
  }
  return folder / *found.begin();
}

std::vector<fs::path> shards_listed_at(const fs::path& index) {
  if (!fs::is_regular_file(index)) return {};
  io::InputFile file(index);
  std::vector<fs::path> names;
  for (const auto& [name, tensors] :
       in_file(file, [&] { return io::read_shard_index(file.map()); })) {
    names.emplace_back(name);
  }
  return names;
}

OtherFiles other_files_of(const OldCheckpoint& old, const fs::path& new_folder) {
  std::set<fs::path> own = {fs::path(old.head.path()).filename()};
  for (const OldShard& shard : old.shards) own.insert(shard.name);
  OtherFiles files;
  std::vector<fs::path> regular;
  for (std::deque<fs::path> folders = {""}; !folders.empty(); folders.pop_front()) {
    for (const fs::path& entry : names_in(old.folder() / folders.front())) {
      const fs::path name = folders.front() / entry;
      const fs::path path = old.folder() / name;
      const bool is_temporary = entry.string().find(".restride-") != std::string::npos;
      if (own.contains(name) || is_temporary || entry == ".git") continue;
      std::error_code absent;
      if (fs::is_directory(fs::symlink_status(path))) {
        if (!is_hidden(name) && !fs::equivalent(path, new_folder, absent)) folders.push_back(name);
      } else {
        (fs::is_regular_file(path, absent) ? regular : files.left_out).push_back(name);
      }
    }
  }
  const CopyFinder finder(old, regular);
  for (const fs::path& name : regular)
    (finder.is_copy(name) ? files.left_out : files.kept).push_back(name);
  return files;
}

}  // namespace restride::cli
