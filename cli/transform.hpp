// What a command line, or a line of a file of steps, does to the tensors of a file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/check.hpp"
#include "operation.hpp"
#include "plan/passes.hpp"
#include "tensor_choice.hpp"

namespace restride::cli {

struct Transform {
  TensorChoice choice;
  Dims flipped_axes;
  std::optional<Convert> convert;
  Operation operation;
  std::string origin;  // For a step, its file and line.

  // Whether there is a conversion, and it would change elements of this dtype.
  bool converts(DType dtype) const;

  // Adds the flips, the conversion and the op to the chain of the inputs.
  Value add_steps(Inputs<Value> inputs, bool may_convert = true) const;

  // Runs `work`, and puts the origin before the message of any Error.
  template <class Work>
  auto in_step(const Work& work) const {
    return origin.empty() ? work() : in_call([&] { return origin; }, work);
  }
  std::string with_origin(const std::string& message) const;
};

// Takes the inputs through all the transforms. Only the first may get a list.
Value add_steps(const std::vector<Transform>& transforms, Inputs<Value> inputs);

// The passes that write a value in C order, from the inputs of its chain.
std::vector<Pass> passes_of(Value result, std::span<const TensorSpec> inputs);

}  // namespace restride::cli
