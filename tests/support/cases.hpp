// Calls with known answers, and seeded generators of them. A Checker runs them on any device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/buffer.hpp"
#include "support/calls.hpp"

namespace restride::test {

// A call of an op that copies one tensor.
struct Case {
  Call call;
  oracle::Definition definition;
  DType dtype;
  Placement input;
  std::optional<Placement> output = {};  // If there is none, the op allocates.
  std::optional<Convert> convert = {};
  Bytes contents = {};  // The input's whole buffer. Random if empty.
  Scalar padding = {};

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

// Adds a random Convert. It comes before scattered().
Case converted(Random& random, Case plain);

// Mostly 1, 2, 4 or 8 bytes; otherwise up to 40.
DType random_dtype(Random& random);
DType random_convertible_dtype(Random& random);
DType random_result_dtype(Random& random);

// Mostly with scale and bias, often per axis.
Convert random_convert(Random& random, DType to, const Dims& shape);
std::string describe(const Convert& convert);

// A small, plain case of any op that copies one tensor. Now and then it is empty.
Case op_case(Random& random, DType dtype);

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

// Writes indices, one entry to a row.
void store_entries(const std::vector<Dims>& entries, DType dtype, const Placement& placement,
                   Bytes& buffer);

// The generators for Checker::check_random: scattered cases, with every dtype.
Case any_op(Random& random);
Case any_kernel(Random& random);        // Up to about 32 KiB.
Case any_large_kernel(Random& random);  // Up to about 2 MiB.
Case any_conversion(Random& random);
Case any_float32_conversion(Random& random);  // All that a kernel table is offered.
SparseCase any_sparse_op(Random& random);

}  // namespace restride::test
