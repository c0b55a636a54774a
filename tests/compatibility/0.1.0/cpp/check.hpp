// What the programs in this folder share. Each ends with status 1 at its first failed check.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <restride/restride.hpp>
#include <vector>

namespace rs = restride;

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define REFUSED(...) CHECK(throws_error([&] { static_cast<void>(__VA_ARGS__); }))

inline void check(bool passed, const char* text, const char* file, int line) {
  if (passed) return;
  std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
  std::exit(1);
}

template <class Call>
bool throws_error(const Call& call) {
  try {
    call();
  } catch (const rs::Error& error) {
    return std::strlen(error.what()) > 0;
  }
  return false;
}

// 0, 1, 2, ... in this shape.
template <class T = int16_t>
rs::Tensor iota(const rs::Dims& shape) {
  rs::Tensor x = rs::Tensor::empty(rs::dtype_of<T>(), shape);
  std::iota(x.data<T>(), x.data<T>() + x.spec().element_count(), T{0});
  return x;
}

// Whether a tensor in host memory has this dtype, shape and elements. It follows the strides
// itself, so that no op is checked by another.
template <class T = int16_t>
bool holds(const rs::Tensor& x, const rs::Dims& shape, const std::vector<T>& values) {
  if (x.dtype() != rs::dtype_of<T>() || x.shape() != shape) return false;
  std::vector<T> found(x.spec().element_count());
  for (int64_t i = 0; i < x.spec().element_count(); ++i) {
    int64_t rest = i;
    int64_t offset = 0;
    for (int axis = x.rank() - 1; axis >= 0; --axis) {
      offset += rest % shape[axis] * x.byte_strides()[axis];
      rest /= shape[axis];
    }
    std::memcpy(&found[i], x.data<const std::byte>() + offset, sizeof(T));
  }
  return found == values;
}

inline bool same_place(const rs::Tensor& a, const rs::Tensor& b) {
  return a.data<const void>() == b.data<const void>();
}
