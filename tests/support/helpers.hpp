// Small tensors with known contents, and checks on refusals.
#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <ostream>
#include <vector>

#include "restride/restride.hpp"

// Expects an Error whose message contains `words`.
#define EXPECT_REFUSED(expression, words)          \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, \
                      restride::test::error_of([&] { (void)(expression); }))

namespace restride {

inline void PrintTo(const Dims& dims, std::ostream* to) { *to << to_string(dims); }
inline void PrintTo(DType dtype, std::ostream* to) { *to << to_string(dtype); }

namespace test {

using Ints = std::vector<int32_t>;

inline std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

template <class T>
Tensor tensor_of(const Dims& shape, const std::vector<T>& elements) {
  return copy(Tensor::borrow(elements.data(), shape));
}

// int32 0, 1, 2, ...
inline Tensor iota(const Dims& shape) {
  Tensor x = Tensor::empty(int32, shape);
  std::iota(x.data<int32_t>(), x.data<int32_t>() + x.spec().element_count(), 0);
  return x;
}

// The elements in row-major order.
template <class T = int32_t>
std::vector<T> values(const Tensor& x) {
  const Tensor packed = x.spec().is_contiguous() ? x.to(host()) : copy(x).to(host());
  return {packed.data<const T>(), packed.data<const T>() + x.spec().element_count()};
}

inline std::vector<std::byte> packed_bytes(const Tensor& x) {
  const Tensor packed = copy(x).to(host());
  const auto* start = packed.data<const std::byte>();
  return {start, start + x.spec().byte_count()};
}

// Runs a plan into fresh memory.
inline Tensor run_plan(const Plan& plan, const std::vector<Tensor>& xs) {
  Tensor out = Tensor::empty(plan.output().dtype(), plan.output().shape(), plan.output().device());
  plan.run(xs, out);
  return out;
}

// As `explain` tells it.
inline size_t count_passes(const Plan& plan) {
  const std::string text = plan.explain();
  const std::string_view start = "pass 1 of ";
  const size_t at = text.find(start);
  return at == std::string::npos ? 1 : std::stoul(text.substr(at + start.size()));
}

inline Dims repeated(int64_t size, int rank) { return std::vector<int64_t>(rank, size); }

}  // namespace test
}  // namespace restride
