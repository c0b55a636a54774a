// Whole tensors as plain bytes, and the oracle's answer for them.
#pragma once

#include <optional>
#include <vector>

#include "support/buffer.hpp"
#include "support/calls.hpp"

namespace restride::test::oracle {

// The elements that lie so in a buffer, and the way back.
Array gather(DType dtype, const Placement& placement, const Bytes& buffer);
void scatter(const Array& array, const Placement& placement, Bytes& buffer);

// Writes the result of a definition, whose input is converted first, into a buffer.
void apply(const Definition& definition, const Scalar& padding,
           const std::optional<Convert>& convert, DType dtype, const Placement& input,
           const Bytes& source, const Placement& output, Bytes& result);

// The inputs are the call's, and then its operands.
Array apply(const DenseCall& call, const std::vector<Array>& inputs,
            const std::optional<Convert>& convert = {});

// ONNX's QuantizeLinear, or else DequantizeLinear. The scale and the zero point each have one
// number, or one for each block.
Array requantize(const Array& x, const Array& scale, const Array& zero_point, const Dims& block,
                 DType to, bool quantizes);

// Stores an int32 or an int64, which need not be aligned.
void store_integer(int64_t value, DType dtype, std::byte* element);

}  // namespace restride::test::oracle
