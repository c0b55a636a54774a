// The commands on checkpoints, and what they print.
#include "checkpoint/conversion.hpp"
#include "checkpoint/writing.hpp"
#include "console.hpp"
#include "files.hpp"
#include "io/safetensors_json.hpp"

namespace restride::cli {
namespace {

// A name as the header spells it. JSON lets DEL and the C1 controls pass, which steer terminals
// too.
std::string escaped(std::string_view words) {
  const std::string json = io::json_string(words);
  return escape(std::string_view(json).substr(1, json.size() - 2));
}

// "up.weight F32 [12, 4, 3, 3]". T is an entry or a content.
template <class T>
std::string describe(const std::string& name, const T& tensor) {
  return text("{}{}{} {}", escaped(name), name.empty() ? "" : " ", escaped(tensor.dtype),
              Dims(tensor.shape));
}

// One line: where a tensor comes from, and what it is now.
class ChangePrinter {
 public:
  void add(const std::string& name, const Content& content, bool is_dropped) {
    if (!is_dropped && content.old != nullptr && name == content.old->name)
      return void(++unchanged_);
    // The parts of one tensor come in a row.
    if (content.move == nullptr || content.move != last_move_) sources_ = sources_of(content);
    last_move_ = content.move;
    const bool keeps_name = sources_.size() == 1 && sources_[0]->old->name == name;
    const bool is_as_it_was = is_dropped && keeps_name && content.move == nullptr;
    lines_ += describe_sources() + " -> ";
    if (!is_as_it_was)
      lines_ += describe(keeps_name ? "" : name, content) + (is_dropped ? " -> " : "\n");
    if (is_dropped) lines_ += "dropped\n";
    if (lines_.size() > 1 << 16) print(std::exchange(lines_, {}));
  }

  void finish() const { print(text("{}{} unchanged\n", lines_, unchanged_)); }

 private:
  std::string describe_sources() const {
    constexpr size_t kMaxShown = 4;
    const auto one = [&](size_t i) { return describe(sources_[i]->old->name, *sources_[i]); };
    const size_t count = sources_.size();
    if (count > kMaxShown) return text("{}, {} more, {}", one(0), count - 2, one(count - 1));
    std::string list = count == 0 ? "the line's own" : one(0);
    for (size_t i = 1; i < count; ++i) list += ", " + one(i);
    return list;
  }

  std::string lines_;
  int64_t unchanged_ = 0;
  const Move* last_move_ = nullptr;
  ContentList sources_;
};

void print_changes(const NewCheckpoint& fresh, const Dropped& dropped) {
  ChangePrinter printer;
  for (const NewFile& file : fresh.files) {
    for (const NamedTensor* tensor : file.tensors)
      printer.add(tensor->name, *tensor->content, false);
  }
  for (const auto& [name, content] : dropped) printer.add(name, *content, true);
  printer.finish();
}

// A name that tells no format is a file only if that is all that the input is.
OutputKind output_kind(const Request& request, bool has_index) {
  const std::string output = request.output();
  const std::optional<Format> named = format_by_name(output);
  if (output.ends_with('/') || fs::is_directory(output)) return OutputKind::Folder;
  if (named == Format::Index) return OutputKind::Index;
  if (named && request.shard_bytes) {
    throw UsageError("--shard-size needs a folder or an index.json as the output");
  }
  const bool needs_folder = has_index || request.shard_bytes || fs::is_directory(request.inputs[0]);
  const bool is_no_name = output == "-" || (output.empty() && !request.outputs.empty());
  return needs_folder && !named && !is_no_name ? OutputKind::Folder : OutputKind::File;
}

}  // namespace

void transform_checkpoint(const Request& request, io::InputFile& input, Format format) {
  const OutputKind kind = output_kind(request, format == Format::Index);
  OldCheckpoint old(input, format == Format::Index);
  const bool has_folders = kind == OutputKind::Folder && fs::is_directory(request.inputs[0]);
  ModelConversion conversion(old, request.transforms, has_folders);
  NewCheckpoint fresh(old, conversion.model(), kind, request.output(), request.shard_bytes,
                      conversion.added_elements());
  std::vector<fs::path> left_out;
  if (has_folders) left_out = conversion.add_other_files(fresh);
  if (!request.outputs.empty()) check_destination(old, fresh);
  if (request.dry_run) {
    print_changes(fresh, conversion.dropped());
  } else {
    write_checkpoint(old, fresh, operand_files(request), conversion.footprint());
  }
  if (left_out.empty()) return;
  note(
      text("the new folder does not get {}{}: it takes only regular files, and no copy of the old "
           "weights",
           quote(left_out[0].string()),
           left_out.size() > 1 ? text(" and {} more", left_out.size() - 1) : ""));
}

void describe_checkpoint(io::InputFile& input, Format format) {
  const OldCheckpoint checkpoint(input, format == Format::Index);
  for (const OldShard& shard : checkpoint.shards) {
    std::string lines;
    for (const io::CheckpointEntry& entry : shard.entries)
      lines += describe(entry.name, entry) + '\n';
    print(lines);
  }
}

}  // namespace restride::cli
