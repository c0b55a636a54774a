// The file commands, by format.
#pragma once

#include <deque>
#include <string>

#include "base/check.hpp"
#include "io/input_file.hpp"
#include "io/sparse_text.hpp"
#include "request.hpp"

namespace restride::cli {

// An index stands for a checkpoint in shards. Sparse files are text: .tns or .mtx, perhaps in gzip.
enum class Format { Npy, Safetensors, Index, Sparse };

// By the extension, in any letter case. A pipe is taken for a sparse file, the only kind that
// streams.
Format input_format(const std::string& path, io::InputFile& input);

// Whether the name ends so, in any letter case, and with or without .gz after that.
bool has_extension(std::string_view path, std::string_view extension);

io::SparseName sparse_name(std::string_view path);

// Only .npy files come in lists.
void transform_inputs(const Request& request, Format format, std::deque<io::InputFile>& inputs);
void transform_npy(const Request& request, std::deque<io::InputFile>& inputs);
void transform_safetensors(const Request& request, io::InputFile& input);
void transform_shards(const Request& request, io::InputFile& index);
void transform_sparse(const Request& request, io::InputFile& input);

void describe_safetensors(io::InputFile& input);
void describe_shards(const Request& request, io::InputFile& index);
void describe_sparse(const Request& request, io::InputFile& input);

// Each input stays open, and the usual limit of 1024 is less than a folder of frames.
void allow_many_open_files();

// Runs `work`, and puts the file's name before the message of any Error.
template <class Work>
auto in_file(const io::InputFile& input, const Work& work) {
  return in_call([&] { return input.name(); }, work);
}

// Runs `work`, and then `check`, which throws if an input has changed meanwhile. Such a change may
// also be why the work failed, and is then the better message.
template <class Work, class Check>
void then_check(const Work& work, const Check& check) {
  try {
    work();
  } catch (const Error&) {
    check();
    throw;
  }
  check();
}

}  // namespace restride::cli
