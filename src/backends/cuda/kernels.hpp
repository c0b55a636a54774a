// What plain C++ sees of the code that nvcc compiles.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "backends/cuda/runtime.hpp"
#include "runtime/prepared_pass.hpp"

namespace restride::cuda {

std::span<const Kernel> kernel_table();

inline constexpr int kMaxConstantBytes = 1024;

inline bool repeats_every(const std::vector<std::byte>& bytes, int64_t period) {
  return std::ssize(bytes) % period == 0 &&
         std::equal(bytes.begin() + period, bytes.end(), bytes.begin());
}

inline bool fits_a_launch(const std::vector<std::byte>& constant) {
  return constant.size() <= kMaxConstantBytes || repeats_every(constant, 1);
}

// The row of that table which takes many boxes at once, for a single one.
CopyFunction prepare_boxes(const CopyPlan& plan, const Device& gpu);

// A box that no row of that table is offered: one with indices, with scales that are tensors, or
// with other arithmetic than a Conversion's. It may use up to kAnyScales constant scales.
void launch_any_box(const BoxCopy& box, const PassArgs& args, const Queue& queue);

// As DeviceTables. The second lowers `first_bad` to the number of the first bad index.
void launch_put(std::span<const int64_t> entries, std::byte* to, const Queue& queue);
void launch_check(const std::byte* indices, int64_t count, int64_t axis_size, std::byte* first_bad,
                  const Queue& queue);

// The lowest compute capability that the kernels were compiled for, such as 80 for 8.0.
int oldest_architecture();

}  // namespace restride::cuda
