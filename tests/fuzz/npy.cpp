// The input is read as a whole file, and then as a line of header that the data follows.
#include "io/npy.hpp"

#include "fuzz.hpp"
#include "io/bytes.hpp"
#include "restride/ops.hpp"

namespace restride::test {
namespace {

// Reads every element, so a tensor that reaches out of its file is caught.
std::string elements(const Tensor& x) {
  const Tensor packed = copy(x);
  return {static_cast<const char*>(packed.data()), static_cast<size_t>(x.spec().byte_count())};
}

// What is read must come back the same after it is written.
void check_file(std::string_view file) {
  const auto first = unless_refused([&] { return io::read_npy(file); });
  if (!first) return;
  const std::string data = elements(first->tensor);
  const ExactBytes written(io::npy_header(first->descriptor, first->tensor.shape()) + data);
  const io::NpyArray second = io::read_npy(written);
  require(second.descriptor == first->descriptor, "the descriptor changed");
  require(second.tensor.shape() == first->tensor.shape(), "the shape changed");
  require(elements(second.tensor) == data, "the elements changed");
}

}  // namespace

void fuzz(std::string_view input) {
  check_file(input);
  const std::string header(take_line(input));
  const std::string start = "\x93NUMPY" + io::little_endian(2, 2);
  check_file(ExactBytes(start + io::little_endian(header.size(), 4) + header + std::string(input)));
}

}  // namespace restride::test
