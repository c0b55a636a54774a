#include "files.hpp"

#include <sys/resource.h>

#include <array>
#include <filesystem>

#include "commands.hpp"
#include "console.hpp"
#include "io/bytes.hpp"
#include "spelling.hpp"

namespace restride::cli {
namespace {

std::string_view kind_of(Format format) {
  constexpr std::array kKinds = {"a .npy file", "a .safetensors file", "an index.json",
                                 "a .tns or .mtx file"};
  return kKinds.at(static_cast<size_t>(format));
}

std::optional<Format> format_by_name(std::string_view path) {
  if (sparse_name(path) != io::SparseName::None) return Format::Sparse;
  const std::string name = io::lower_case(path);
  if (name.ends_with(".npy")) return Format::Npy;
  if (name.ends_with(".safetensors")) return Format::Safetensors;
  if (name.ends_with(".json")) return Format::Index;
  return std::nullopt;
}

// What other programs would take for a format of their own. Any other name, such as a temporary
// file's, tells nothing.
bool has_foreign_extension(std::string_view path) {
  constexpr std::string_view kForeign =
      " txt text csv tsv dat raw bin jsonl yaml yml toml xml html xls xlsx"
      " npz mat h5 hdf hdf5 he5 nc nc4 zarr parquet arrow feather avro rb hb fits nii nrrd"
      " pt pt2 pte pth ckpt pkl pickle joblib msgpack onnx ort gguf ggml pb tflite tfrecord keras"
      " mlmodel engine pdparams nemo"
      " png jpg jpeg tif tiff bmp gif webp exr ppm pgm wav flac mp3 mp4"
      " gz zip tar tgz bz2 xz zst lz4 7z ";
  const std::string extension = io::lower_case(std::filesystem::path(path).extension().string());
  return !extension.empty() &&
         kForeign.find(' ' + extension.substr(1) + ' ') != std::string_view::npos;
}

void check_output_name(std::string_view path, Format format) {
  std::string_view name = path;
  if (format == Format::Sparse && has_extension(path, ".gz")) name.remove_suffix(3);
  const std::optional<Format> named = format_by_name(name);
  const bool may_be_any = !named && format != Format::Index;
  if ((named == format || may_be_any) && !has_foreign_extension(name)) return;
  throw UsageError(
      text("the output would be {} like the input, but is named {}", kind_of(format), quote(path)));
}

// A flag that would have no effect is a mistake, and the user should hear of it.
void check_flags(const Request& request, const Transform& transform, Format format) {
  const bool is_checkpoint = format == Format::Safetensors || format == Format::Index;
  const bool has_indices = transform.operation.is_sparse() && format == Format::Npy;
  const bool is_sparse = format == Format::Sparse || has_indices;
  const auto refuse_if = [&](bool wrong, std::string_view what) {
    if (!wrong) return;
    throw UsageError(transform.with_origin(text("{} does not apply to {}", what, kind_of(format))));
  };
  const std::string command = command_name(transform.operation.op());
  refuse_if(format != Format::Npy && request.is_list, "a list of inputs");
  refuse_if(transform.operation.is_sparse() &&
                (is_checkpoint || (has_indices && !transform.origin.empty())),
            command);
  refuse_if(!is_checkpoint && !transform.choice.first_flag().empty(),
            transform.choice.first_flag());
  refuse_if(format != Format::Sparse && request.zero_based, "--zero-based");
  refuse_if(!is_sparse && request.shape, "--shape");
  refuse_if(is_sparse && transform.convert, "--dtype");
  if (has_indices && !request.shape) throw UsageError("indices in a .npy file need --shape");
}

}  // namespace

void allow_many_open_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

bool has_extension(std::string_view path, std::string_view extension) {
  const std::string name = io::lower_case(path);
  return name.ends_with(extension) || name.ends_with(std::string(extension) + ".gz");
}

io::SparseName sparse_name(std::string_view path) {
  if (has_extension(path, ".tns")) return io::SparseName::Tns;
  if (has_extension(path, ".mtx") || has_extension(path, ".mm")) return io::SparseName::Mtx;
  return has_extension(path, ".ttx") ? io::SparseName::Ttx : io::SparseName::None;
}

Format input_format(const std::string& path, io::InputFile& input) {
  const std::optional<Format> format = format_by_name(path);
  if (format) return *format;
  if (path == "-" || !input.size()) return Format::Sparse;
  const std::string_view bytes = input.map();
  in_file(input, [&] { io::refuse_foreign_file(bytes); });
  fail(
      "{}: the name must end in .npy, .safetensors, .json, .tns, .mtx, .mm or .ttx, which tells "
      "the "
      "format",
      input.name());
}

void transform_inputs(const Request& request, Format format, std::deque<io::InputFile>& inputs) {
  switch (format) {
    case Format::Npy:
      return transform_npy(request, inputs);
    case Format::Safetensors:
      return transform_safetensors(request, inputs[0]);
    case Format::Index:
      return transform_shards(request, inputs[0]);
    case Format::Sparse:
      return transform_sparse(request, inputs[0]);
  }
}

void transform_file(const Request& request) {
  if (request.is_list) allow_many_open_files();
  std::deque<io::InputFile> inputs;
  Format format{};
  for (const std::string& path : request.inputs) {
    format = input_format(path, inputs.emplace_back(path));
    for (const Transform& transform : request.transforms) check_flags(request, transform, format);
  }
  if (!request.dry_run || !request.output.empty()) check_output_name(request.output, format);
  transform_inputs(request, format, inputs);
}

}  // namespace restride::cli
