// Whole tensors as plain bytes, and the oracle's answer for them.
#pragma once

#include <optional>
#include <vector>

#include "support/buffer.hpp"
#include "support/calls.hpp"

namespace restride::test::oracle {

// C-contiguous elements.
struct Array {
  DType dtype;
  Dims shape;
  Bytes bytes;

  Placement placement() const { return contiguous(shape, dtype.size); }
};

// The elements that lie so in a buffer, and the way back.
Array gather(DType dtype, const Placement& placement, const Bytes& buffer);
void scatter(const Array& array, const Placement& placement, Bytes& buffer);

// Writes the result of a definition, whose input is converted first, into a buffer.
void apply(const Definition& definition, int64_t padding, const std::optional<Convert>& convert,
           DType dtype, const Placement& input, const Bytes& source, const Placement& output,
           Bytes& result);

Array apply(const DenseCall& call, const std::vector<Array>& inputs,
            const std::optional<Convert>& convert = {});

// Stores an int32 or an int64, which need not be aligned.
void store_integer(int64_t value, DType dtype, std::byte* element);

}  // namespace restride::test::oracle
