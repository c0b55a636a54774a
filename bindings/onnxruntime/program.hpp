// What runs in place of one node or of a fused group. Each run traces it, and the core keeps
// the plans.
#pragma once

#include <optional>
#include <vector>

#include "onnxruntime/operators.hpp"

namespace restride::onnxruntime {

class Program {
 public:
  // Of a single node, whose only input is data.
  Program(const Operator& op, Attributes attributes);
  // Of the nodes in `group`, which `fused` stands for.
  Program(Ort::ConstGraph group, Ort::ConstNode fused);

  // Several threads may call this at once.
  void run(Ort::KernelContext context) const;

 private:
  struct Node {
    const Operator* op;
    Attributes attributes;
    // The data inputs of the program have the first numbers, and the nodes' results follow.
    std::vector<size_t> data;
    std::vector<std::optional<size_t>> parameters;  // Places among the kernel's inputs.
  };

  Tensor apply(std::vector<Tensor> values, Ort::KernelContext context) const;

  std::vector<size_t> data_inputs_;  // Likewise.
  std::vector<Node> nodes_;          // The last gives the output.
};

}  // namespace restride::onnxruntime
