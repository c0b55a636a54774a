// The file commands, by format.
#pragma once

#include <deque>
#include <string>

#include "base/check.hpp"
#include "io/input_file.hpp"
#include "request.hpp"

namespace restride::cli {

enum class Format { Npy, Safetensors, Tns };

// By the extension, in any letter case. A pipe is taken for .tns, the only format that streams.
Format input_format(const std::string& path, io::InputFile& input);

// Only .npy files come in lists.
void transform_inputs(const Request& request, Format format, std::deque<io::InputFile>& inputs);
void transform_npy(const Request& request, std::deque<io::InputFile>& inputs);
void transform_safetensors(const Request& request, io::InputFile& input);
void transform_tns(const Request& request, io::InputFile& input);
void describe_tns(const Request& request, io::InputFile& input);

// Runs `work`, and puts the file's name before the message of any Error.
template <class Work>
auto in_file(const io::InputFile& input, const Work& work) {
  return in_call([&] { return input.name(); }, work);
}

}  // namespace restride::cli
