#include "files.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "commands.hpp"
#include "console.hpp"
#include "io/bytes.hpp"
#include "pieces.hpp"

namespace restride::cli {
namespace {

using Kind = Operation::Kind;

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
  const Kind kind = request.operation.kind;
  const bool is_sparse = format == Format::Tns || kind == Kind::SparseReshape;
  const auto refuse_if = [format](bool wrong, std::string_view what) {
    if (wrong) throw UsageError(text("{} does not apply to a {} file", what, extension(format)));
  };
  refuse_if(format == Format::Tns && kind != Kind::Rearrange && kind != Kind::SparseReshape,
            "this command");
  refuse_if(format == Format::Safetensors && is_sparse, "sparse-reshape");
  refuse_if(format != Format::Safetensors && !request.tensor_globs.empty(), "--tensor");
  refuse_if(format != Format::Tns && request.zero_based, "--zero-based");
  refuse_if(!is_sparse && request.shape, "--shape");
  refuse_if(is_sparse && request.convert, "--dtype");
  refuse_if(is_sparse && !request.flipped_axes.empty(), "--flip");
  if (format == Format::Npy && is_sparse && !request.shape) {
    throw UsageError("indices in a .npy file need --shape");
  }
}

}  // namespace

Format input_format(const std::string& path, io::InputFile& input) {
  if (const std::optional<Format> format = format_by_name(path)) return *format;
  if (path == "-" || !input.size()) return Format::Tns;
  const std::string_view bytes = input.map();
  in_file(input, [&] { io::refuse_foreign_file(bytes); });
  fail("{}: the name must end in .npy, .safetensors or .tns, which tells the format", input.name());
}

void transform_file(const Request& request) {
  io::InputFile input(request.input);
  const Format format = input_format(request.input, input);
  check_flags(request, format);
  check_output_name(request.output, format);
  if (Progress::has_terminal()) cut_large_plans();
  switch (format) {
    case Format::Npy:
      return transform_npy(request, input);
    case Format::Safetensors:
      return transform_safetensors(request, input);
    case Format::Tns:
      return transform_tns(request, input);
  }
}

}  // namespace restride::cli
