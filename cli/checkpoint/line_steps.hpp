// What one line makes of the contents of tensors, and of their companions.
#pragma once

#include <map>
#include <vector>

#include "checkpoint/quantized.hpp"
#include "checkpoint/scale_steps.hpp"

namespace restride::cli {

using TensorList = std::vector<const NamedTensor*>;

class LineSteps {
 public:
  LineSteps(const Transform& line, Contents& contents, const Quantization& quantization)
      : line_(line), contents_(contents), quantization_(quantization) {}

  // The line's op.
  const Chain& steps_for(const TensorList& inputs, bool converts);
  ContentList apply(const Chain& steps, const TensorList& inputs);

  // What becomes of one companion of each of those inputs. `weights` is what became of them.
  std::vector<std::pair<const Content*, Block>> follow(const Chain& steps,
                                                       const ContentList& weights,
                                                       const TensorList& companions);

  const Content* dequantized(const NamedTensor& weight);

  // The scale that a quantize was given, and its zero point if it has one.
  ContentList given_scales();

 private:
  using Key = std::vector<int64_t>;
  static Key key_of(const TensorList& tensors, int64_t what);

  const Transform& line_;
  Contents& contents_;
  const Quantization& quantization_;
  std::map<Key, const Chain*> steps_;
  std::map<Key, std::pair<const Chain*, ScaleSteps>> scale_steps_;
};

}  // namespace restride::cli
