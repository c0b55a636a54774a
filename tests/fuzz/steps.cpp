// The input is a file of steps. Its words, once quoted, must split into the same words, and a small
// quantised model must come out of its lines as they were planned.
#include <filesystem>

#include "checkpoint/conversion.hpp"
#include "checkpoint/writing.hpp"
#include "fuzz.hpp"
#include "io/command_lines.hpp"
#include "steps_file.hpp"
#include "support/stream.hpp"

namespace restride::test {
namespace {

std::vector<std::vector<std::string>> words_in(std::string_view file) {
  std::vector<std::vector<std::string>> lines;
  for (io::CommandLine& line : io::read_command_lines(stream_of(file)))
    lines.push_back(std::move(line.words));
  return lines;
}

void check_words(std::string_view input) {
  const auto lines = unless_refused([&] { return words_in(input); });
  if (!lines) return;
  std::string quoted;
  for (const std::vector<std::string>& words : *lines) {
    for (const std::string& word : words) {
      quoted += " '";
      for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
      quoted += '\'';
    }
    quoted += '\n';
  }
  const auto again = unless_refused([&] { return words_in(quoted); });
  require(again == lines || quoted.size() > (64 << 10), "the words do not come back the same");
}

// A folder with old.safetensors, for as long as the process lives.
class ModelFolder {
 public:
  ModelFolder() : path_(io::unused_name_beside(cli::fs::temp_directory_path() / "")) {
    std::vector<io::CheckpointEntry> entries = {{"a.weight", "F8_E4M3", {6, 4}},
                                                {"a.weight_scale_inv", "F32", {3, 2}},
                                                {"a.input_scale", "F32", {}},
                                                {"e.0.w", "I8", {2, 4}},
                                                {"e.0.w_scale", "BF16", {2, 1}},
                                                {"e.1.w", "I8", {2, 4}},
                                                {"e.1.w_scale", "BF16", {2, 1}},
                                                {"q.qweight", "I32", {1, 2}},
                                                {"q.scales", "F16", {1, 2}},
                                                {"x", "F32", {2, 3, 4}},
                                                {"n", "I64", {}}};
    int64_t end = 0;
    for (io::CheckpointEntry& entry : entries) {
      entry.begin = end;
      entry.end = end +=
          TensorSpec(io::parse_safetensors_dtype(entry.dtype), entry.shape).byte_count();
    }
    cli::fs::create_directory(path_);
    io::OutputFile file(path_ / "old.safetensors");
    file.write(io::safetensors_header(entries, "") + std::string(end, '\x38'));
    file.commit();
  }
  ModelFolder(const ModelFolder&) = delete;
  ModelFolder& operator=(const ModelFolder&) = delete;
  ~ModelFolder() { cli::fs::remove_all(path_); }

  const cli::fs::path& path() const { return path_; }

 private:
  cli::fs::path path_;
};

void check_scales_fit(const cli::NamedTensor& weight) {
  for (const cli::NamedTensor* companion : weight.companions) {
    require(companion->weight == &weight, "a companion has lost its weight");
    const cli::Content& numbers = *companion->content;
    if (weight.role != cli::Role::Weight || weight.content->bytes == 0 || numbers.is_one_number())
      continue;
    for (int axis = 0; axis < weight.content->rank(); ++axis) {
      const int64_t block = companion->block.at(axis);
      const int64_t count = axis < numbers.rank() ? numbers.shape[axis] : 1;
      require(block == cli::kUnknownSize || count == (weight.content->shape[axis] - 1) / block + 1,
              "a scale does not have a number for each block");
    }
  }
}

// A small result may have come from a large one.
bool is_small(const cli::Content& content) {
  return content.bytes < 1 << 16 &&
         (content.move == nullptr ||
          std::all_of(content.move->inputs.begin(), content.move->inputs.end(),
                      [](auto* input) { return is_small(*input); }));
}

bool convert_model(std::string_view steps) {
  static const ModelFolder folder;
  const std::vector<cli::Transform> lines = cli::read_steps(stream_of(steps), "steps");
  for (const cli::Transform& line : lines) {
    // The command refuses these by the format of its input.
    if (line.operation.is_sparse() || (line.goes_by_name() && line.from.empty())) return false;
  }
  io::InputFile input(folder.path() / "old.safetensors");
  cli::OldCheckpoint old(input, false);
  const cli::ModelConversion conversion(old, lines, false);
  const cli::Model::Tensors& planned = conversion.model().tensors();
  for (const auto& [name, tensor] : planned) check_scales_fit(*tensor);
  const auto is_small_one = [](const auto& named) { return is_small(*named.second->content); };
  if (planned.size() > 1000 || !std::all_of(planned.begin(), planned.end(), is_small_one))
    return false;
  const cli::fs::path path = folder.path() / "new.safetensors";
  cli::write_checkpoint(old, {old, conversion.model(), cli::OutputKind::File, path, {}, 0}, {}, 0);
  io::InputFile output(path);
  cli::fs::remove(path);
  const auto written = unless_refused([&] { return io::read_safetensors(output.map()); });
  require(written && written->entries.size() == planned.size(), "the new file is not whole");
  for (const io::CheckpointEntry& entry : written->entries) {
    require(Dims(planned.at(entry.name)->content->shape) == Dims(entry.shape),
            "a tensor has another shape");
  }
  return true;
}

}  // namespace

void fuzz(std::string_view input) {
  check_words(input);
  unless_refused([&] { return convert_model(input); });
}

}  // namespace restride::test
