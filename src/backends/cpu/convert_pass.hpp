// The step of a tile that converts it, from one dense array in scratch memory to another.
#pragma once

#include <vector>

#include "backends/cpu/scratch.hpp"
#include "backends/cpu/tiling.hpp"

namespace restride::cpu {

// What a task remembers from tile to tile.
struct Workspace {
  Scratch* scratch = nullptr;
  // Whose scale and bias are laid out in scratch memory, and from which index.
  const void* scaling_owner = nullptr;
  int64_t scaling_index = 0;
};

class ConvertPass {
 public:
  // The input, floats, the output, scale and bias, each of up to 4 bytes an element.
  static constexpr int64_t kScratchPerElement = 20;

  // The conversion must outlive this.
  ConvertPass(const Conversion& conversion, const Box& tile);

  // The input lies at the start of scratch memory, in destination order. Returns the output.
  const std::byte* run(Workspace& workspace, int64_t first_index) const;

 private:
  float* array(const Workspace& workspace, int number) const;
  Scaling scaling_of_each_element(Workspace& workspace, int64_t first_index) const;
  void widen(const std::byte* src, int64_t count, Scaling scaling, float* dst) const;

  const Conversion* conversion_;
  WidenRoutine widen_ = nullptr;
  NarrowRoutine narrow_ = nullptr;
  int64_t count_ = 1;
  int64_t stretch_ = 1;           // So many elements in a row share a scale and a bias.
  std::vector<int64_t> indices_;  // Into scale and bias, for each stretch.
};

}  // namespace restride::cpu
