#pragma once

#include <optional>
#include <string>
#include <vector>

#include "operation.hpp"
#include "restride/options.hpp"

namespace restride::cli {

// What to do to the tensors of a file: all that an op's command line says, but for its files.
struct Transform {
  std::vector<std::string> tensor_globs;
  Dims flipped_axes;
  std::optional<Convert> convert;
  Operation operation;
};

// What a command line asks for. Each command uses some of the fields.
struct Request {
  enum class Command { Transform, Explain, Info, Bench };

  Command command = Command::Transform;
  Transform transform;
  std::vector<std::string> inputs;
  bool is_list = false;
  std::string output;

  // For sparse tensors.
  std::optional<Dims> shape;
  bool zero_based = false;

  // For explain and bench. A call without shapes is none.
  Call call;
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
