// The passes of a plan as they are written down, and what their boxes refer to by number.
#pragma once

#include <span>
#include <vector>

#include "plan/pass.hpp"
#include "restride/tensor.hpp"
#include "steps/mapping.hpp"

namespace restride {

int64_t byte_count(const Extents& shape, DType dtype);

class PassList {
 public:
  explicit PassList(std::span<const TensorSpec> inputs) : inputs_(inputs) {}

  // For Box::source.
  int add_constant(std::vector<std::byte> element);
  const std::vector<std::byte>& constant(int number) const { return constants_[number]; }

  // Adds so many of a step's scales and biases to the constants, and returns the index of the
  // first.
  int64_t add_scales(const step::Convert& convert, int64_t count);
  // For Box::conversion.
  int add_conversion(const step::Convert& convert, const std::array<Operand, 2>& operands = {});

  // Adds a pass, and makes the mapping that of its result: one box.
  void write_temporary(Mapping& mapping, DType dtype, std::string_view reason);
  // Makes the pass that was added last reverse the bytes of each number of this size.
  void swap_bytes_of_temporary(int64_t size);

  // Adds to the last pass.
  void write_output(const Mapping& mapping, const Extents& byte_strides, int destination);

  Passes finish();

 private:
  void add_copies(const Mapping& mapping, const Extents& strides, int destination,
                  Pass& pass) const;
  BoxCopy copy_of(const Box& box, const Extents& strides) const;

  std::span<const TensorSpec> inputs_;
  std::vector<std::vector<std::byte>> constants_;
  std::shared_ptr<Constants> scales_;
  std::vector<std::pair<DType, Scaling>> conversions_;
  std::vector<DType> temporary_dtypes_;
  Passes passes_;
  Pass last_;
};

}  // namespace restride
