// Which tensors are quantised weights, what their companions mean, and what those are named.
#pragma once

#include <optional>
#include <string>

#include "checkpoint/model.hpp"
#include "io/model_config.hpp"
#include "io/quantization.hpp"

namespace restride::cli {

class Quantization {
 public:
  // The lines' --block comes before what the configuration says.
  Quantization(io::QuantizationConfig config, const std::vector<Transform>& lines);

  // Gives the weights that were found among the old tensors, and their companions, their roles.
  void assign_roles(const std::vector<io::QuantizedWeight>& found, Model& model) const;

  // The block that a reader of these shapes would take, or nothing if no block could give them. A
  // companion with fewer axes has the weight's first ones.
  std::optional<Block> block_of(const Content& weight, const Content& companion) const;

 private:
  bool understands(NamedTensor& weight) const;
  std::string_view kind_of(const NamedTensor& weight) const;

  io::QuantizationConfig config_;
  std::string named_kind_;
  std::vector<Dims> given_blocks_;
};

// Whether a checkpoint with this tensor needs its configuration to be understood.
bool may_be_quantized(const Content& content);

// Whether both put the same elements together.
bool are_equivalent(const Block& a, const Block& b, const Content& weight);

// The name that a companion takes when its weight gets this one.
std::string name_beside(const NamedTensor& companion, const std::string& weight_name);

}  // namespace restride::cli
