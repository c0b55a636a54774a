// The file commands, by format.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/check.hpp"
#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/sparse_text.hpp"
#include "request.hpp"

namespace restride::cli {

// An index stands for a checkpoint in shards. Sparse files are text: .tns or .mtx, perhaps in gzip.
enum class Format { Npy, Safetensors, Index, Sparse };

// By the extension, in any letter case.
std::optional<Format> format_by_name(std::string_view path);

// A pipe is taken for a sparse file, the only kind that streams.
Format input_format(io::InputFile& input);

// A folder stands for its checkpoint.
std::string file_named(const std::string& path);

// Whether the name ends so, in any letter case, and with or without .gz after that.
bool has_extension(std::string_view path, std::string_view extension);

io::SparseName sparse_name(std::string_view path);

// These get the first input. Only .npy files come in lists.
void transform_input(const Request& request, io::InputFile& input);
void transform_npy(const Request& request, io::InputFile& input);
void transform_checkpoint(const Request& request, io::InputFile& input, Format format);
void transform_sparse(const Request& request, io::InputFile& input);

void describe_checkpoint(io::InputFile& input, Format format);
void describe_sparse(const Request& request, io::InputFile& input);

// The files of indices, scales and zero points.
io::OutputFile::Inputs operand_files(const Request& request);

// Runs `work`, and puts the file's name before the message of any Error.
template <class Work>
auto in_file(const io::InputFile& input, const Work& work) {
  return in_call([&] { return input.name(); }, work);
}

// Runs `work`, and then throws if an input has changed meanwhile. Such a change may also be why the
// work failed, and is then the better message.
void then_check(const std::function<void()>& work, const io::OutputFile::Inputs& inputs);

}  // namespace restride::cli
