// A conversion as the kernels get it. Its two dtypes are data and not a template's arguments: all
// threads branch alike, which is cheap, and one kernel serves every pair.
#pragma once

#include "backends/cuda/arena.hpp"
#include "runtime/prepared_pass.hpp"

namespace restride::cuda {

// The room in an arena for the constant scales and biases of one box.
inline constexpr int kMaxOperandBytes = 27 << 10;

struct Converter {
  // Where the scale or the bias of the box's first element lies.
  struct Operand {
    const std::byte* tensor = nullptr;  // If null, it lies in the arena,
    int offset = 0;                     // here.
    int step = 0;
  };

  Operand operands[2];
  int from = 0;  // An index into SourceTypes.
  int to = 0;    // An index into ResultTypes.
  Formula formula = Formula::Cast;
  bool has_aligned_operands = true;

  // Adds the box's constants to the arena.
  static Converter of(const BoxCopy& box, const PassArgs& args, Arena& arena);
};

// What that adds.
int64_t operand_bytes(const BoxCopy& box);

// The kernels that work in doubles take more registers. They also serve all types of 8 bytes.
bool needs_doubles(const BoxCopy& box);

}  // namespace restride::cuda
