// Calls with known answers, and seeded generators of them. A Checker runs them on any device.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "restride/plan.hpp"
#include "support/buffer.hpp"
#include "support/oracle.hpp"
#include "support/random.hpp"

namespace restride::test {

// A call with all but its tensors and options bound, both as an op and as its twin in `plan`.
struct Call {
  std::string text;
  std::function<Tensor(const Tensor&, const Options&)> op;
  std::function<Plan(const TensorSpec&, const PlanOptions&)> plan;
};

// The one refusal that a valid call may get from its twin: a reshape whose gaps do not line up.
inline bool needs_two_passes(const std::string& error) {
  return error.find("two passes") != std::string::npos;
}

struct Case {
  Call call;
  oracle::Definition definition;
  DType dtype;
  Placement input;
  std::optional<Placement> output = {};  // If there is none, the op allocates.
  std::optional<Convert> convert = {};
  Bytes contents = {};  // The input's whole buffer. Random if empty.
  int64_t padding = 0;  // A number that the output's dtype holds.

  DType output_dtype() const { return convert ? convert->dtype : dtype; }
};

// Cases with a contiguous input and a fresh output. `block` has one number per spatial axis.
Case depth_to_space_case(DType dtype, const Dims& shape, const Dims& block, Layout layout,
                         Order order);
Case space_to_depth_case(DType dtype, const Dims& shape, const Dims& block, Layout layout,
                         Order order);
Case rearrange_case(DType dtype, const oracle::Pattern& pattern);
Case permute_case(DType dtype, const Dims& shape, const Dims& axes);
Case copy_case(DType dtype, const Dims& shape);

// Gives the case's input, and mostly its output, a random placement.
Case scattered(Random& random, Case plain);

// Adds a Convert to any type, mostly with scale and bias, often per axis. Comes before scattered().
Case converted(Random& random, Case plain);

// Mostly 1, 2, 4 or 8 bytes; otherwise up to 40.
DType random_dtype(Random& random);
DType random_convertible_dtype(Random& random);

// Factors with these extents, grouped at random on both sides and permuted.
oracle::Pattern random_pattern(Random& random, const Dims& extents);

// The pattern as a caller writes it.
struct WrittenPattern {
  std::string text;
  Sizes sizes;
};
WrittenPattern write(const oracle::Pattern& pattern);

enum class Op {
  DepthToSpace,
  SpaceToDepth,
  PixelShuffle,
  PixelUnshuffle,
  ChannelShuffle,
  ReorderChannels,
  SpaceToBatch,
  BatchToSpace,
  Rearrange,
  Reshape,
  Flatten,
  Copy,
};
inline constexpr int kOpCount = static_cast<int>(Op::Copy) + 1;

// A small, plain case of one op. Now and then it is empty.
Case op_case(Random& random, Op op, DType dtype);

// A plain case of one of the kinds of copy that back ends have kernels for: runs, 2 to 16
// interleaved rows, small repeated permutations, transposes. It holds up to about `bytes`.
Case kernel_case(Random& random, DType dtype, int64_t bytes);

struct SparseCase {
  Call call;  // Its op returns the new indices.
  DType dtype;
  Placement input;
  std::vector<Dims> entries;
  Dims new_shape;
  std::vector<Dims> new_entries;
  DType new_dtype;
  std::optional<Placement> output = {};
  Dims shape = {};
};

// A reshape or rearrange of up to `entries` entries. Axes that merge or split together have a
// product below 2^merged_bits.
SparseCase sparse_case(Random& random, int64_t entries, int merged_bits);

// The generators for Checker::check_random: scattered cases, with every dtype.
Case any_op(Random& random);
Case any_kernel(Random& random);        // Up to about 32 KiB.
Case any_large_kernel(Random& random);  // Up to about 2 MiB.
Case any_conversion(Random& random);
SparseCase any_sparse_op(Random& random);

}  // namespace restride::test
