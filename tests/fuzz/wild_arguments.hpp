// Arguments for the C interface. They are often absurd, but never lie about the memory they have.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "restride/restride.h"
#include "support/random.hpp"

namespace restride::test {

inline int64_t wild_number(Random& random, int64_t low, int64_t high) {
  if (!random.one_in(8)) return random.between(low, high);
  const int64_t power = int64_t{1} << random.between(0, 62);
  return random.pick<int64_t>({0, -1, power, power, power - 1, -power, INT64_MAX, INT64_MIN});
}

// Its pointer is null if its count is not positive.
class WildList {
 public:
  WildList(Random& random, int usual_count, int64_t low, int64_t high)
      : count_(random.one_in(16) ? random.pick({-1, 0, 1, 7, 32, 33}) : usual_count),
        values_(std::max(count_, 0)) {
    for (int64_t& value : values_) value = wild_number(random, low, count_ > 7 ? low + 1 : high);
  }

  int count() const { return count_; }
  int64_t* data() { return values_.data(); }
  Dims dims() const { return values_; }

 private:
  int count_;
  std::vector<int64_t> values_;
};

inline DLDataType wild_dtype(Random& random) {
  if (random.one_in(8)) {
    return {static_cast<uint8_t>(random.between(0, 18)),
            random.pick<uint8_t>({0, 1, 4, 8, 24, 128}),
            random.pick<uint16_t>({0, 1, 1, 3, 65535})};
  }
  return random.pick<DLDataType>(
      {{kDLUInt, 8, 1}, {kDLFloat, 16, 1}, {kDLFloat, 32, 1}, {kDLInt, 32, 1}, {kDLInt, 64, 1}});
}

inline int64_t element_bytes(DLDataType dtype) { return (dtype.bits * dtype.lanes + 7) / 8; }

// Gives a tensor exactly the memory that it spans, if that is little, and otherwise none.
class Memory {
 public:
  Memory(DLTensor& tensor, Random& random) {
    constexpr double kLittle = 1 << 14;  // Doubles are exact below it, and cannot overflow.
    const auto size = static_cast<double>(element_bytes(tensor.dtype));
    double packed = size;
    double below = 0;
    double above = size;
    for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
      const double extent = std::max(static_cast<double>(tensor.shape[axis]), 0.0);
      const double step =
          tensor.strides ? static_cast<double>(tensor.strides[axis]) * size : packed;
      (step < 0 ? below : above) += (extent - 1) * std::abs(step);
      packed = std::min(packed * extent, 2 * kLittle);
    }
    tensor.data = nullptr;
    if (packed == 0 || packed > kLittle || below + above > kLittle) return;
    bytes.resize(static_cast<size_t>(below + above));
    // Neighbours differ, and no byte is high enough to make a float a NaN.
    for (size_t at = 0; at < bytes.size(); ++at) bytes[at] = static_cast<char>(2 + at % 113);
    tensor.byte_offset = random.one_in(2) ? static_cast<uint64_t>(below) : 0;
    tensor.data = bytes.data() + (static_cast<uint64_t>(below) - tensor.byte_offset);
  }

  // Zeros and ones, so that the elements may pass as sparse indices.
  void fill_with_indices() {
    for (size_t at = 0; at < bytes.size(); ++at) bytes[at] = at % 8 == 0 && at % 3 != 0 ? 1 : 0;
  }

  std::vector<char> bytes;
};

}  // namespace restride::test
