#pragma once

#include <optional>
#include <string>
#include <vector>

#include "operation.hpp"
#include "restride/options.hpp"

namespace restride::cli {

// What a command line asks for. Each command uses some of the fields.
struct Request {
  enum class Command { Transform, Explain, Info, Bench };

  Command command = Command::Transform;
  Operation operation;
  std::string input;
  std::string output;
  std::optional<Dims> shape;

  // For dense files.
  std::vector<std::string> tensor_globs;
  Dims flipped_axes;
  std::optional<Convert> convert;

  // For .tns files.
  bool zero_based = false;

  // For explain and bench.
  DType dtype = float32;
  std::string device = "cpu";
  std::string kernel;

  // For bench.
  std::vector<std::string> case_names;
  std::optional<std::string> workloads;
  int every = 1;
  bool json = false;

  std::optional<int> threads;
};

// Returns nothing if it has printed the help or the version. Throws a UsageError.
std::optional<Request> parse_command_line(int count, const char* const* words);

}  // namespace restride::cli
