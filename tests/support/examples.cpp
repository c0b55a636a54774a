#include "support/examples.hpp"

#include "support/cases.hpp"
#include "support/scalar_convert.hpp"

namespace restride::test {
namespace {

using oracle::Array;

Array random_array(Random& random, DType dtype, const Dims& shape, bool is_ordinary) {
  Array array{dtype, shape, random_bytes(random, product(shape) * dtype.size)};
  for (size_t at = 0; is_ordinary && at < array.bytes.size(); at += dtype.size) {
    const auto number = static_cast<float>(random.between(0, dtype == bool8 ? 1 : 100));
    oracle::narrow(number, dtype.size == 1 ? uint8 : dtype, &array.bytes[at]);
  }
  return array;
}

Example dense_example(Random& random, std::string_view op, DType dtype, bool converts) {
  const DType to = converts ? random_result_dtype(random) : dtype;
  const DenseCall call = random_call(random, op, to);
  std::string text = describe(call.call) + " of " + to_string(dtype);
  std::vector<Array> inputs;
  for (const Dims& shape : call.shapes) {
    inputs.push_back(random_array(random, dtype, shape, converts));
    text.append(" ").append(to_string(shape));
  }
  std::optional<Convert> convert;
  if (converts && call.call.plan) {
    convert = random_convert(random, to, call.converted_shape());
    text += ", " + describe(*convert);
  }
  inputs.insert(inputs.end(), call.operands.begin(), call.operands.end());
  std::vector<Array> parts;
  for (const DenseCall& part : call.parts) parts.push_back(oracle::apply(part, inputs));
  const Array result = parts.empty() ? oracle::apply(call, inputs, convert) : parts[0];
  return {text,   call.call.arguments, inputs, call.join.has_value(), convert,
          result, result.shape,        parts};
}

Array index_matrix(const std::vector<Dims>& entries, int rank, DType dtype) {
  Array array{dtype, {std::ssize(entries), rank}, Bytes(entries.size() * rank * dtype.size)};
  store_entries(entries, dtype, array.placement(), array.bytes);
  return array;
}

// The sizes stay below 2^31, so the indices keep their dtype.
Example sparse_example(Random& random, std::string_view op) {
  SparseCase c = sparse_case(random, 20, 30);
  while (c.call.name != op) c = sparse_case(random, 20, 30);
  return {describe(c.call),
          c.call.arguments,
          {index_matrix(c.entries, c.shape.size(), c.dtype)},
          false,
          {},
          index_matrix(c.new_entries, c.new_shape.size(), c.dtype),
          c.new_shape};
}

}  // namespace

Example random_example(Random& random, std::string_view op, DType dtype, bool converts) {
  if (op == "sparse_reshape" || op == "sparse_rearrange") return sparse_example(random, op);
  return dense_example(random, op, dtype, converts);
}

}  // namespace restride::test
