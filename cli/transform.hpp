// What a command line, or a line of a file of steps, does to the tensors of a file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/check.hpp"
#include "name_pattern.hpp"
#include "operation.hpp"

namespace restride::cli {

// Which of a checkpoint's tensors a line changes. Each part that is given narrows the choice.
struct TensorChoice {
  std::vector<std::string> globs;
  std::vector<std::string> excepted;
  std::vector<int64_t> ranks;
  bool only_floats = false;

  // The first flag that was given, or nothing if this takes every tensor.
  std::string_view first_flag() const;
};

struct Transform {
  Operation operation;
  std::vector<int64_t> flipped_axes;
  std::optional<Convert> convert;
  std::string origin;  // For a step, its file and line.

  // For checkpoints.
  TensorChoice choice;
  std::vector<NamePattern> from;
  std::vector<NamePattern> into;
  std::vector<int64_t> weight_block;  // That of quantised weights, if the line tells it.
  bool is_optional = false;

  // Whether the op is one that takes --from and --into in a checkpoint.
  bool goes_by_name() const;
  // The first flag or command that only a checkpoint takes, or nothing.
  std::string_view checkpoint_flag() const;
  // Whether it would change the numbers of a tensor of this dtype.
  bool converts(DType dtype) const;

  // Adds the flips, the conversion and the op to the chain of the inputs. The operation's operands
  // become the chain's next inputs, and what is returned its results.
  std::vector<Value> add_steps(Inputs<Value> inputs, bool may_convert = true) const;

  // Runs `work`, and puts the origin before the message of any Error.
  template <class Work>
  auto in_step(const Work& work) const {
    return origin.empty() ? work() : in_call([&] { return origin; }, work);
  }
  std::string with_origin(const std::string& message) const;
};

}  // namespace restride::cli
