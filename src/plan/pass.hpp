// What a back end gets to run: strided copies that together write some tensors.
#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"
#include "base/small_vector.hpp"
#include "restride/copy_plan.hpp"
#include "steps/lookup.hpp"

namespace restride {

// The scales and biases that a chain holds itself, in both types of arithmetic.
struct Constants {
  std::array<std::vector<double>, 2> doubles;  // The scales, and the biases.
  std::array<std::vector<float>, 2> floats;

  int64_t size() const { return std::ssize(doubles[0]); }
  void add(double scale, double bias);
};

// The scale or the bias of a conversion: an array of the arithmetic type.
struct Operand {
  int source = -1;  // The number of a tensor, as in BoxCopy, or -1 for the constants.
  int64_t first = 0;
  bool is_indexed = true;  // If so, Conversion::first_index and Loop::scale_stride move it on.

  friend bool operator==(const Operand&, const Operand&) = default;
};

struct Scaling {
  Formula formula = Formula::Cast;
  std::array<Operand, 2> operands = {};  // The scale, and the bias.
  std::shared_ptr<const Constants> constants = {};

  friend bool operator==(const Scaling&, const Scaling&) = default;
};

// One box of a pass.
struct BoxCopy {
  CopyPlan plan;  // A conversion's own `scale` and `bias` are empty.
  // What it reads: the plan's inputs are numbered first, then the temporaries of the earlier passes
  // in their order. A fill reads neither, and has -1.
  int source;
  int destination = 0;
  Scaling scaling = {};
  Lookup lookup = {};

  bool has_tensor_operands() const {
    return scaling.operands[0].source >= 0 || scaling.operands[1].source >= 0;
  }
};

// A part of the box, or the same elements in other loops.
inline BoxCopy with_plan(const BoxCopy& box, CopyPlan plan) {
  return {std::move(plan), box.source, box.destination, box.scaling, box.lookup};
}

// Copies that together write every element of their destinations, each once: the plan's outputs in
// the last pass, and one contiguous temporary in any other.
struct Pass {
  std::vector<BoxCopy> copies;
  int64_t temporary_bytes = 0;
  std::string_view reason = {};  // Why it cannot be joined with what follows.
  size_t last_reader = 0;        // The last pass that reads the temporary.
};

using Passes = SmallVector<Pass, 1>;

// The indices of the scale and the bias that a conversion uses, as [begin, end).
std::pair<int64_t, int64_t> scales_used(const CopyPlan& plan);

// Whether the kernels of a table can be given the box: it needs nothing from the run but its source
// and its destination, and its conversion is what the public Conversion describes.
bool suits_a_kernel_table(const BoxCopy& box);

// Such a box as they take it, with its own scales and biases; and the reverse.
CopyPlan for_a_kernel_table(const BoxCopy& box);
BoxCopy from_a_kernel_table(const CopyPlan& plan);

std::string to_string(const BoxCopy& box);

}  // namespace restride
