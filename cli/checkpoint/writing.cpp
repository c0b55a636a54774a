#include "checkpoint/writing.hpp"

#include <sys/stat.h>

#include <list>
#include <set>

#include "base/arithmetic.hpp"
#include "checkpoint/folder.hpp"
#include "files.hpp"
#include "progress.hpp"

namespace restride::cli {
namespace {

// The name in its folder that a path stands for. Links are followed up to that folder only.
fs::path entry_of(const fs::path& path) {
  return fs::weakly_canonical(fs::absolute(folder_of(path))) / path.filename();
}

bool is_there(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

// The names that the output stands for: a file's or an index's, or in a folder both.
std::vector<fs::path> heads_of(const NewCheckpoint& fresh) {
  if (fresh.kind != OutputKind::Folder) return {fresh.files.back().name};
  return {fresh.stem + std::string(kShardEnding), fresh.stem + std::string(kIndexEnding)};
}

// The files of the checkpoint that is there now, an index before its shards.
std::vector<fs::path> replaced_files(const NewCheckpoint& fresh) {
  std::vector<fs::path> names = heads_of(fresh);
  if (fresh.kind != OutputKind::File) {
    const std::vector<fs::path> shards = shards_listed_at(fresh.folder / names.back());
    names.insert(names.end(), shards.begin(), shards.end());
  }
  std::erase_if(names, [&](const fs::path& name) { return !is_there(fresh.folder / name); });
  return names;
}

class Destination {
 public:
  Destination(const OldCheckpoint& old, const NewCheckpoint& fresh)
      : fresh_(fresh),
        head_(fresh.folder / fresh.files.back().name),
        replaced_(replaced_files(fresh)) {
    for (const fs::path& name : heads_of(fresh)) {
      if (entry(name) == entry_of(old.head.path())) return;
    }
    for (const OldShard& shard : old.shards) {
      in_use_.insert({entry_of(shard.file->path()), fs::canonical(shard.file->path())});
    }
  }

  void check(const NewFile& file, bool is_of_checkpoint) const {
    const std::string name = quote(file.name.string());
    if (!is_inside(file.name)) fail("the new file {} leads out of its folder, by a link", name);
    if (in_use_.contains(entry(file.name))) {
      fail(
          "the new file {} would replace one that the old checkpoint needs; name another folder, "
          "or the old checkpoint itself",
          name);
    }
    if (&file != &fresh_.files.back() && entry(file.name) == entry_of(head_)) {
      fail("the new index has the name of a shard");
    }
    const bool is_replaced = is_of_checkpoint
                                 ? std::count(replaced_.begin(), replaced_.end(), file.name) > 0
                                 : !replaced_.empty();
    if (!is_replaced && fs::is_regular_file(fresh_.folder / file.name)) {
      fail("the new file {} would replace a file that is no part of {}; name another folder", name,
           quote(head_.string()));
    }
  }

  std::vector<std::string> obsolete() const {
    std::set<fs::path> spared = in_use_;
    for (const NewFile& file : fresh_.files) spared.insert(entry(file.name));
    std::vector<fs::path> names = replaced_;
    if (!names.empty()) names.insert(names.end(), fresh_.unwanted.begin(), fresh_.unwanted.end());
    std::vector<std::string> paths;
    for (const fs::path& name : names) {
      const fs::path path = fresh_.folder / name;
      if (fs::is_regular_file(path) && is_inside(name) && spared.insert(entry(name)).second)
        paths.push_back(path);
    }
    return paths;
  }

 private:
  fs::path entry(const fs::path& name) const { return entry_of(fresh_.folder / name); }

  bool is_inside(const fs::path& name) const {
    return *entry(name).lexically_relative(entry_of(head_).parent_path()).begin() != "..";
  }

  const NewCheckpoint& fresh_;
  fs::path head_;
  std::vector<fs::path> replaced_;
  std::set<fs::path> in_use_;  // By the old checkpoint, unless that is replaced.
};

// Folders that are removed again if they stay empty.
class NewFolders {
 public:
  NewFolders() = default;
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;
  ~NewFolders() {
    while (!made_.empty()) made_.pop_back();
  }

  // It is as private as the model.
  void make(const fs::path& folder, const fs::path& model) {
    std::error_code absent;  // Then it has every right.
    const auto mode = static_cast<mode_t>(fs::status(model, absent).permissions() & fs::perms::all);
    fs::path part;
    for (const fs::path& name : folder) {
      const io::HeldSignals held;
      part /= name;
      if (::mkdir(part.c_str(), mode | S_IRWXU) == 0) {
        made_.emplace_back(part);
      } else if (const int error = errno; !fs::is_directory(part)) {
        io::fail_to("make the folder", quote(part.string()), error);
      }
    }
  }

 private:
  std::list<io::TemporaryPath> made_;
};

// Only now is it worked out which line and which tensor a copy belongs to.
std::string describe_conversion(const ContentList& results, const NamedTensor& first,
                                const BoxCopy& copy, int input) {
  const Composition composition(results);
  const io::CheckpointEntry* const source = composition.source(input);
  const Transform* const line = composition.converting_line(input, copy.plan.conversion.value().to);
  const std::string tensor = "tensor " + quote(source != nullptr ? source->name : first.name);
  return line != nullptr ? line->with_origin(tensor) : tensor;
}

void move_tensors(const std::vector<const NamedTensor*>& tensors,
                  const std::vector<io::FilePlace>& places, io::FileMover& mover) {
  ContentList contents;
  for (const NamedTensor* tensor : tensors) contents.push_back(tensor->content);
  for (const std::vector<size_t>& group : group_by_moves(contents)) {
    ContentList results;
    std::vector<io::FilePlace> outputs;
    for (const size_t i : group) {
      results.push_back(contents[i]);
      outputs.push_back(places[i]);
    }
    const Composition composition(results);
    const auto check = [results, &first = *tensors[group[0]]](const BoxCopy& copy,
                                                              const PassArgs& reads, int input) {
      in_call([&] { return describe_conversion(results, first, copy, input); },
              [&] { check_overflow(copy, reads, Saturates::Scaled); });
    };
    mover.add(composition.chain(), composition.inputs(), outputs, check);
  }
}

void fill(const std::vector<const NewFile*>& files, std::deque<io::OutputFile>& outputs,
          const std::vector<io::FilePlace>& starts, int64_t held_bytes) {
  int64_t total_bytes = 0;
  for (const NewFile* file : files) total_bytes = checked_add(total_bytes, file->data_bytes());
  Progress progress(total_bytes);
  io::BufferSizes sizes;
  sizes.large_blocks -= held_bytes;
  io::FileMover mover(
      outputs.back(), [&](int64_t bytes) { progress.advance(bytes); }, sizes);
  std::vector<const NamedTensor*> tensors;
  std::vector<io::FilePlace> places;
  for (size_t i = 0; i < files.size(); ++i) {
    io::FilePlace place = starts[i];
    if (const std::optional<io::FilePlace>& from = files[i]->copied) {
      const io::StoredTensor whole{{uint8, {files[i]->data_bytes()}}, *from};
      Chain bytes;
      bytes.set_result(bytes.add_input(uint8, whole.spec.shape()));
      mover.add(bytes, {&whole, 1}, {&place, 1});
    }
    for (const NamedTensor* tensor : files[i]->tensors) {
      tensors.push_back(tensor);
      places.push_back(std::exchange(place, place.moved_on(tensor->content->bytes)));
    }
  }
  move_tensors(tensors, places, mover);
  mover.finish();
}

}  // namespace

std::vector<std::string> check_destination(const OldCheckpoint& old, const NewCheckpoint& fresh) {
  if (fresh.kind == OutputKind::File && !old.index) return {};
  const Destination destination(old, fresh);
  for (const NewFile& file : fresh.files) destination.check(file, true);
  for (const NewFile& file : fresh.other_files) destination.check(file, false);
  return destination.obsolete();
}

void write_checkpoint(const OldCheckpoint& old, const NewCheckpoint& fresh,
                      const io::OutputFile::Inputs& operands, int64_t held_bytes) {
  io::OutputFile::Inputs data = operands;
  for (const OldShard& shard : old.shards) data.push_back(shard.file);
  const bool is_one_file = fresh.kind == OutputKind::File;
  NewFolders folders;
  std::optional<io::WriteLock> lock;
  if (!is_one_file) {
    folders.make(fresh.folder, old.folder());
    // Two runs into one folder may have no file's name in common.
    lock.emplace(fresh.folder / (fresh.stem + ".checkpoint"),
                 quote((fresh.folder / fresh.files.back().name).string()));
  }
  std::vector<const NewFile*> files;
  for (const auto* list : {&fresh.other_files, &fresh.files}) {
    for (const NewFile& file : *list) files.push_back(&file);
  }
  // Every file gets its space first, so that a full disk stops the work before it starts.
  std::deque<io::OutputFile> outputs;
  std::vector<io::FilePlace> starts;
  for (const NewFile* file : files) {
    const fs::path path = fresh.folder / file->name;
    if (!is_one_file) folders.make(folder_of(path), folder_of(old.folder() / file->name));
    outputs.emplace_back(
        path, file->model ? io::OutputFile::Inputs{file->model} : data,
        is_one_file ? io::OutputFile::Streams::Allow : io::OutputFile::Streams::Refuse);
    starts.push_back(outputs.back().reserve(file->start, file->data_bytes()));
  }
  // Again: until now another run could write there.
  const std::vector<std::string> obsolete = check_destination(old, fresh);
  for (const std::string& path : obsolete) {
    const io::WriteLock only_to_check(path, quote(path));
  }
  data.push_back(&old.head);
  for (const io::InputFile& file : old.other_files) data.push_back(&file);
  then_check([&] { fill(files, outputs, starts, held_bytes); }, data);
  io::OutputFile::commit(outputs, obsolete);
}

}  // namespace restride::cli
