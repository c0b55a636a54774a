#include "array_file.hpp"

#include "base/dtype.hpp"
#include "files.hpp"
#include "io/npy.hpp"

namespace restride::cli {
namespace {

io::StoredTensor read_header(io::InputFile& input, std::string& descriptor) {
  const std::string_view bytes = input.map();
  const io::NpyArray array = in_file(input, [&] { return io::read_npy(bytes); });
  descriptor = array.descriptor;
  return {array.tensor.spec(), input.release(array.tensor.address().pointer())};
}

}  // namespace

FileArray::FileArray(io::InputFile& input, std::optional<DType> meant)
    : tensor(read_header(input, descriptor)) {
  const TensorSpec spec = tensor.spec;
  if (!meant || meant == spec.dtype()) return;
  const bool is_bytes = is_opaque(spec.dtype()) && !in_native_order(spec.dtype());
  if (meant->size != spec.dtype().size || !is_bytes) {
    fail("{}: --input-dtype is {}, but the file says {}", input.name(), *meant, quote(descriptor));
  }
  tensor.spec = TensorSpec(*meant, spec.shape(), spec.byte_strides());
}

// The core sees only opaque bytes where a descriptor says why the numbers cannot be read.
void check_is_numeric(const io::InputFile& input, const std::string& descriptor, DType dtype) {
  if (!is_opaque(dtype)) return;
  const bool is_swapped = descriptor.starts_with('>');
  fail("{}: its dtype {} is {}, so its elements can be moved but not read as numbers{}",
       input.name(), quote(descriptor), is_swapped ? "big-endian" : "opaque",
       is_swapped ? "" : "; --input-dtype says what they are");
}

}  // namespace restride::cli
