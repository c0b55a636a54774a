// The files that are to be written.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/model.hpp"
#include "checkpoint/old_checkpoint.hpp"

namespace restride::cli {

struct NewFile {
  fs::path name;                                 // From the new folder.
  std::string start = {};                        // A header, or all that it holds.
  std::vector<const NamedTensor*> tensors = {};  // They follow that without gaps.
  const io::InputFile* model = nullptr;      // It is as private as this, or else as all the shards.
  std::optional<io::FilePlace> copied = {};  // Where `model` starts, if it is a copy of that.

  int64_t data_bytes() const;
};

enum class OutputKind { File, Index, Folder };

struct NewCheckpoint {
  // Without a size for shards, each tensor stays in that of the first old one that it is made of.
  NewCheckpoint(const OldCheckpoint& old, const Model& model, OutputKind output_kind,
                const fs::path& output, std::optional<int64_t> shard_bytes, int64_t added_elements);

  OutputKind kind;
  fs::path folder;
  std::string stem;            // "model", for "model-00001-of-00002.safetensors".
  std::vector<NewFile> files;  // The index or the only shard comes last.
  // The files of a model's folder beside its checkpoint: those to write, and those to remove.
  std::vector<NewFile> other_files;
  std::vector<fs::path> unwanted;
};

}  // namespace restride::cli
