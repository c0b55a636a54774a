#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transform.hpp"

namespace restride::cli {

// What a command line asks for. Each command uses some of the fields.
struct Request {
  enum class Command { Transform, Explain, Info, Bench };

  Command command = Command::Transform;
  std::vector<Transform> transforms;  // One for an op, and one for each step of apply.
  std::vector<std::string> inputs;
  bool is_list = false;
  std::vector<std::string> outputs;  // Several only for the parts of an array.
  bool dry_run = false;
  std::optional<DType> input_dtype;
  std::optional<int64_t> shard_bytes;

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
  bool search = false;

  std::optional<int> threads;

  // Empty in a dry run that names none.
  std::string output() const { return outputs.empty() ? "" : outputs[0]; }
};

// Returns nothing if it has printed the help or the version. Throws a UsageError, or an Error for
// a bad file of steps.
std::optional<Request> parse_command_line(int count, const char* const* words);

}  // namespace restride::cli
