#include "checkpoint/new_checkpoint.hpp"

#include <algorithm>
#include <tuple>

#include "base/arithmetic.hpp"
#include "checkpoint/folder.hpp"
#include "io/bytes.hpp"
#include "io/safetensors_json.hpp"
#include "io/shard_index.hpp"

namespace restride::cli {
namespace {

using Tensors = std::vector<const NamedTensor*>;

std::string stem_of(const fs::path& checkpoint) {
  const std::string name = checkpoint.filename();
  for (const std::string_view ending : {kIndexEnding, kShardEnding}) {
    if (io::lower_case(name).ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return "model";
}

Tensors in_old_order(const Model& model) {
  Tensors tensors;
  for (const auto& [name, tensor] : model.tensors()) tensors.push_back(tensor.get());
  std::stable_sort(tensors.begin(), tensors.end(), [](auto* a, auto* b) {
    return std::tie(a->place, a->part) < std::tie(b->place, b->part);
  });
  return tensors;
}

// A tensor that is larger than a shard has one of its own.
std::vector<Tensors> cut_into_shards(const Tensors& tensors, int64_t max_bytes) {
  std::vector<Tensors> shards(1);
  int64_t room = max_bytes;
  for (const NamedTensor* tensor : tensors) {
    if (tensor->content->bytes > room && !shards.back().empty()) {
      shards.emplace_back();
      room = max_bytes;
    }
    shards.back().push_back(tensor);
    room -= tensor->content->bytes;
  }
  return shards;
}

// Loaders that map the file need each tensor aligned. Widest first achieves that without gaps.
NewFile shard_of(fs::path name, Tensors tensors, std::string_view metadata) {
  std::map<int, Tensors, std::greater<>> by_width;
  for (const NamedTensor* tensor : std::exchange(tensors, {})) {
    by_width[io::safetensors_bits(tensor->content->dtype)].push_back(tensor);
  }
  for (const auto& [bits, some] : by_width) tensors.insert(tensors.end(), some.begin(), some.end());
  std::vector<io::CheckpointEntry> entries;
  entries.reserve(tensors.size());
  for (const NamedTensor* tensor : tensors) {
    const Content& content = *tensor->content;
    const int64_t begin = entries.empty() ? 0 : entries.back().end;
    entries.push_back({tensor->name,
                       std::string(content.dtype),
                       {content.shape.begin(), content.shape.end()},
                       begin,
                       checked_add(begin, content.bytes)});
  }
  return {std::move(name), io::safetensors_header(entries, metadata), std::move(tensors)};
}

// An index cannot name a shard that has no tensor left.
std::vector<NewFile> old_shards_with(const Tensors& tensors, const OldCheckpoint& old) {
  std::vector<Tensors> each(old.shards.size());
  for (const NamedTensor* tensor : tensors) each[tensor->shard].push_back(tensor);
  std::vector<NewFile> shards;
  for (size_t i = 0; i < each.size(); ++i) {
    if (each[i].empty()) continue;
    shards.push_back(shard_of(old.shards[i].name, std::move(each[i]), old.shards[i].metadata()));
  }
  return shards;
}

NewFile index_of(fs::path name, const std::vector<NewFile>& shards, const OldCheckpoint& old,
                 int64_t added_elements) {
  io::WeightMap listed;
  int64_t total_bytes = 0;
  for (const NewFile& shard : shards) {
    for (const NamedTensor* tensor : shard.tensors)
      listed.emplace_back(tensor->name, shard.name.native());
    total_bytes = checked_add(total_bytes, shard.data_bytes());
  }
  return {.name = std::move(name),
          .start = io::updated_shard_index(old.index.value_or("{}"), std::move(listed), total_bytes,
                                           added_elements),
          .model = &old.head};
}

}  // namespace

int64_t NewFile::data_bytes() const {
  int64_t bytes = copied ? model->size().value() : 0;
  for (const NamedTensor* tensor : tensors) bytes += tensor->content->bytes;
  return bytes;
}

NewCheckpoint::NewCheckpoint(const OldCheckpoint& old, const Model& model, OutputKind output_kind,
                             const fs::path& output, std::optional<int64_t> shard_bytes,
                             int64_t added_elements)
    : kind(output_kind),
      folder(kind == OutputKind::Folder ? output : output.parent_path()),
      stem(stem_of(kind == OutputKind::Folder ? fs::path(old.head.path()) : output)) {
  const auto head_name = [&](std::string_view ending) {
    return kind == OutputKind::Folder ? fs::path(stem + std::string(ending)) : output.filename();
  };
  const Tensors tensors = in_old_order(model);
  if (old.index && kind != OutputKind::File && !shard_bytes) {
    files = old_shards_with(tensors, old);
  } else {
    std::vector<std::string> all_metadata;
    for (const OldShard& shard : old.shards) all_metadata.push_back(shard.metadata());
    const std::string metadata = io::merged_metadata(all_metadata);
    std::vector<Tensors> each = cut_into_shards(tensors, shard_bytes.value_or(INT64_MAX));
    if (kind == OutputKind::File || (kind == OutputKind::Folder && each.size() == 1)) {
      files.push_back(shard_of(head_name(kShardEnding), tensors, metadata));
      return;
    }
    for (size_t i = 0; i < each.size() && !tensors.empty(); ++i) {
      files.push_back(shard_of(text("{}-{:05}-of-{:05}{}", stem, i + 1, each.size(), kShardEnding),
                               std::move(each[i]), metadata));
    }
  }
  files.push_back(index_of(head_name(kIndexEnding), files, old, added_elements));
}

}  // namespace restride::cli
