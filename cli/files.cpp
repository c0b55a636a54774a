#include "files.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "commands.hpp"
#include "console.hpp"
#include "io/bytes.hpp"
#include "spelling.hpp"

namespace restride::cli {
namespace {

std::string_view extension(Format format) {
  if (format == Format::Npy) return ".npy";
  return format == Format::Tns ? ".tns" : ".safetensors";
}

bool has_extension(std::string_view path, std::string_view lower_case) {
  const auto matches = [](char wanted, unsigned char c) { return wanted == std::tolower(c); };
  return path.size() >= lower_case.size() &&
         std::equal(lower_case.rbegin(), lower_case.rend(), path.rbegin(), matches);
}

std::optional<Format> format_by_name(std::string_view path) {
  for (const Format format : {Format::Npy, Format::Safetensors, Format::Tns}) {
    if (has_extension(path, extension(format))) return format;
  }
  return std::nullopt;
}

// What other programs would take for a format of their own.
bool has_foreign_extension(std::string_view path) {
  constexpr std::array kForeign = {
      ".mtx",  ".mm",   ".csv", ".tsv",    ".json",  ".parquet", ".arrow", ".feather", ".mat",
      ".h5",   ".hdf5", ".nc",  ".zarr",   ".pt",    ".pth",     ".ckpt",  ".pkl",     ".pickle",
      ".onnx", ".gguf", ".pb",  ".tflite", ".keras", ".png",     ".jpg",   ".jpeg",    ".tif",
      ".tiff", ".zip",  ".tar", ".tgz",    ".bz2",   ".xz",      ".zst",   ".lz4"};
  return std::any_of(kForeign.begin(), kForeign.end(),
                     [path](const char* foreign) { return has_extension(path, foreign); });
}

void check_output_name(const std::string& path, Format format) {
  if (format_by_name(path).value_or(format) != format || has_extension(path, ".npz") ||
      has_extension(path, ".gz")) {
    throw UsageError(text("the output would be a {} file like the input, but is named {}",
                          extension(format), quote(path)));
  }
  // Scripts may rely on these names, so they are not refused.
  if (has_foreign_extension(path)) {
    note(text("the output is a {} file like the input, although it is named {}", extension(format),
              quote(path)));
  }
}

// A flag that would have no effect is a mistake, and the user should hear of it.
void check_flags(const Request& request, Format format) {
  const Transform& transform = request.transform;
  const Op& op = transform.operation.op();
  const bool is_sparse = format == Format::Tns || transform.operation.is_sparse();
  const auto refuse_if = [format](bool wrong, std::string_view what) {
    if (wrong) throw UsageError(text("{} does not apply to a {} file", what, extension(format)));
  };
  refuse_if(format != Format::Npy && request.is_list, "a list of inputs");
  refuse_if(is_sparse && (format == Format::Safetensors || sparse_form(op) == nullptr),
            command_name(op));
  refuse_if(format != Format::Safetensors && !transform.tensor_globs.empty(), "--tensor");
  refuse_if(format != Format::Tns && request.zero_based, "--zero-based");
  refuse_if(!is_sparse && request.shape, "--shape");
  refuse_if(is_sparse && transform.convert, "--dtype");
  refuse_if(is_sparse && !transform.flipped_axes.empty(), "--flip");
  if (format == Format::Npy && is_sparse && !request.shape) {
    throw UsageError("indices in a .npy file need --shape");
  }
}

// Each input stays open, and the usual limit of 1024 is less than a folder of frames.
void allow_many_open_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Format input_format(const std::string& path, io::InputFile& input) {
  if (const std::optional<Format> format = format_by_name(path)) return *format;
  if (path == "-" || !input.size()) return Format::Tns;
  const std::string_view bytes = input.map();
  in_file(input, [&] { io::refuse_foreign_file(bytes); });
  fail("{}: the name must end in .npy, .safetensors or .tns, which tells the format", input.name());
}

void transform_inputs(const Request& request, Format format, std::deque<io::InputFile>& inputs) {
  switch (format) {
    case Format::Npy:
      return transform_npy(request, inputs);
    case Format::Safetensors:
      return transform_safetensors(request, inputs[0]);
    case Format::Tns:
      return transform_tns(request, inputs[0]);
  }
}

void transform_file(const Request& request) {
  if (request.is_list) allow_many_open_files();
  std::deque<io::InputFile> inputs;
  Format format{};
  for (const std::string& path : request.inputs) {
    format = input_format(path, inputs.emplace_back(path));
    check_flags(request, format);
  }
  check_output_name(request.output, format);
  transform_inputs(request, format, inputs);
}

}  // namespace restride::cli
