#include "files.hpp"

#include <array>
#include <filesystem>

#include "checkpoint/folder.hpp"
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

bool is_checkpoint(Format format) {
  return format == Format::Safetensors || format == Format::Index;
}

void check_output_name(std::string_view path, Format format) {
  std::string_view name = path;
  if (format == Format::Sparse && has_extension(path, ".gz")) name.remove_suffix(3);
  const Format named = format_by_name(name).value_or(format);
  const bool suits = named == format || (is_checkpoint(named) && is_checkpoint(format));
  if (suits && !has_foreign_extension(name)) return;
  throw UsageError(
      text("the output would be {} like the input, but is named {}", kind_of(format), quote(path)));
}

// A flag that would have no effect is a mistake, and the user should hear of it.
void check_flags(const Request& request, const Transform& transform, Format format) {
  const Op& op = transform.operation.op();
  const bool is_step = !transform.origin.empty();
  const bool has_indices = transform.operation.is_sparse() && format == Format::Npy;
  const bool is_sparse = format == Format::Sparse || has_indices;
  const auto refuse_if = [&](bool wrong, std::string_view what) {
    if (!wrong) return;
    throw UsageError(transform.with_origin(text("{} does not apply to {}", what, kind_of(format))));
  };
  if (is_checkpoint(format) && transform.goes_by_name() && transform.from.empty()) {
    throw UsageError(
        transform.with_origin(text("in a checkpoint, {} needs --from and --into", op.name)));
  }
  refuse_if(format != Format::Npy && request.is_list, "a list of inputs");
  refuse_if(transform.operation.is_sparse() && (is_checkpoint(format) || (has_indices && is_step)),
            command_name(op));
  refuse_if(!is_checkpoint(format) && !transform.checkpoint_flag().empty(),
            transform.checkpoint_flag());
  refuse_if(!is_checkpoint(format) && op.takes == Takes::List && is_step, "a step that joins");
  refuse_if(is_sparse && (op.list_steps != nullptr || op.name == "take" || converts_by_itself(op)),
            op.name);
  refuse_if(format != Format::Npy && request.outputs.size() > 1, "a list of outputs");
  refuse_if(!is_checkpoint(format) && request.shard_bytes, "--shard-size");
  refuse_if((format != Format::Npy || is_sparse) && request.input_dtype, "--input-dtype");
  refuse_if(format != Format::Sparse && request.zero_based, "--zero-based");
  refuse_if(!is_sparse && request.shape, "--shape");
  refuse_if(is_sparse && transform.convert, "--dtype");
  if (has_indices && !request.shape) throw UsageError("indices in a .npy file need --shape");
}

}  // namespace

std::optional<Format> format_by_name(std::string_view path) {
  if (sparse_name(path) != io::SparseName::None) return Format::Sparse;
  const std::string name = io::lower_case(path);
  if (name.ends_with(".npy")) return Format::Npy;
  if (name.ends_with(".safetensors")) return Format::Safetensors;
  if (name.ends_with(".json")) return Format::Index;
  return std::nullopt;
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

Format input_format(io::InputFile& input) {
  if (const std::optional<Format> format = format_by_name(input.path())) return *format;
  if (input.path() == "-" || !input.size()) return Format::Sparse;
  const std::string_view bytes = input.map();
  in_file(input, [&] { io::refuse_foreign_file(bytes); });
  fail(
      "{}: the name must end in .npy, .safetensors, .json, .tns, .mtx, .mm or .ttx, which tells "
      "the format",
      input.name());
}

std::string file_named(const std::string& path) {
  std::error_code unknown;  // Opening the file then tells the cause.
  return fs::is_directory(path, unknown) ? checkpoint_in(path).string() : path;
}

io::OutputFile::Inputs operand_files(const Request& request) {
  io::OutputFile::Inputs files;
  for (const Transform& transform : request.transforms) {
    for (const io::InputFile& file : transform.operation.open_files()) files.push_back(&file);
  }
  return files;
}

void then_check(const std::function<void()>& work, const io::OutputFile::Inputs& inputs) {
  const auto check = [&] {
    for (const io::InputFile* file : inputs) in_file(*file, [&] { file->check_unchanged(); });
  };
  try {
    work();
  } catch (const Error&) {
    check();
    throw;
  }
  check();
}

void transform_input(const Request& request, io::InputFile& input) {
  const Format format = input_format(input);
  for (const Transform& transform : request.transforms) check_flags(request, transform, format);
  for (const std::string& path : std::span(request.inputs).subspan(1)) {
    if (format_by_name(path) == Format::Npy) continue;
    io::InputFile other(file_named(path));
    check_flags(request, request.transforms[0], input_format(other));
  }
  for (const std::string& path : request.outputs) check_output_name(path, format);
  if (is_checkpoint(format)) return transform_checkpoint(request, input, format);
  format == Format::Npy ? transform_npy(request, input) : transform_sparse(request, input);
}

void transform_file(const Request& request) {
  io::allow_many_open_files();
  io::InputFile input(file_named(request.inputs[0]));
  transform_input(request, input);
}

}  // namespace restride::cli
