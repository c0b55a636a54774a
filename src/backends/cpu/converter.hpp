// Converts a staged tile, from one dense array in scratch memory to another.
#pragma once

#include <algorithm>
#include <vector>

#include "backends/cpu/loops.hpp"
#include "backends/cpu/threads.hpp"

namespace restride::cpu {

class Converter;

// What a thread remembers from one tile of a copy to the next.
struct Workspace {
  Scratch* scratch = nullptr;
  // The last tile's converter and first index. A tile with the same two finds its scales and biases
  // in scratch memory already.
  std::pair<const Converter*, int64_t> last_tile = {};
};

class Converter {
 public:
  // Scratch memory holds the input, the floats, the output, the scales and the biases.
  static constexpr int64_t kArrays = 5;

  // Each array has room for elements of this many bytes.
  static int64_t widest_element(const Conversion& conversion) {
    return std::max({conversion.from.size, conversion.to.size, float32.size});
  }

  // The conversion must outlive this.
  Converter(const Conversion& conversion, const Loops& tile);

  // The input lies at the start of the stage, in destination order. Returns the output.
  const std::byte* run(Workspace& workspace, int64_t first_index) const;

 private:
  enum class Array { Input, Floats, Output, Scales, Biases };

  template <class T>
  T* array(Scratch& scratch, Array which) const;
  void lay_out_scaling(Scratch& scratch, int64_t first_index) const;

  const Conversion* conversion_;
  ToFloatsRoutine to_floats_;
  FromFloatsRoutine from_floats_;
  int64_t count_ = 1;
  int64_t array_bytes_ = 0;
  int64_t stretch_ = 1;           // This many elements in a row share a scale and a bias.
  std::vector<int64_t> indices_;  // The index of each stretch's scale and bias.
};

}  // namespace restride::cpu
