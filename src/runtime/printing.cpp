// Tensors as text, for operator<<.
#include <algorithm>
#include <cstring>

#include "base/check.hpp"
#include "base/numbers.hpp"
#include "restride/device.hpp"

namespace restride {
namespace {

constexpr int64_t kMaxPrinted = 16;

using ExactTypes = TypeList<int32_t, int64_t, uint32_t, uint64_t, double>;

template <class T>
std::string show_as(const std::byte* element) {
  T value{};
  std::memcpy(&value, element, sizeof value);
  return text("{}", value);
}

// Empty for an element that is no real number.
std::string show(DType dtype, const std::byte* element) {
  if (ExactTypes::index_of(dtype) >= 0) {
    return ExactTypes::visit(dtype, [&]<class T>(T) { return show_as<T>(element); });
  }
  if (SourceTypes::index_of(dtype) < 0) return "";
  return text("{}", static_cast<float>(load_number(dtype, element)));
}

const std::byte* element_at(const Tensor& x, int64_t place) {
  int64_t offset = 0;
  for (int axis = x.rank() - 1; axis >= 0; place /= x.shape()[axis--]) {
    offset += place % x.shape()[axis] * x.byte_strides()[axis];
  }
  return x.address().pointer() + offset;
}

}  // namespace

std::string detail::describe(const TensorSpec& spec) {
  return text("{} {} on {}", spec.dtype(), spec.shape(), spec.device().name());
}

std::string detail::describe(const Tensor& tensor) {
  std::string line = describe(tensor.spec());
  const int64_t count = &tensor.device() == &host() ? tensor.spec().element_count() : 0;
  for (int64_t place = 0; place < std::min(count, kMaxPrinted); ++place) {
    const std::string number = show(tensor.dtype(), element_at(tensor, place));
    if (number.empty()) return line;
    line += (place == 0 ? ": " : " ") + number;
  }
  return count > kMaxPrinted ? line + " ..." : line;
}

}  // namespace restride
