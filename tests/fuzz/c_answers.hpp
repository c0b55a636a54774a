// What a call of the C interface must write, by the oracle. Each function is given only arguments
// that the library has accepted, for an output that is small and not empty.
#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <numeric>
#include <string>
#include <variant>

#include "restride/restride.h"
#include "support/oracle.hpp"
#include "support/placement.hpp"
#include "support/scalar_convert.hpp"
#include "wild_arguments.hpp"

namespace restride::test::answers {

struct Dense {
  oracle::Definition definition;
  std::byte padding = {};  // Each of its bytes.
};

struct Sparse {
  int new_rank;
  std::function<Dims(const Dims& index)> new_index;
};

using Answer = std::variant<Dense, Sparse>;

inline Dims dims_of(const int64_t* values, int count) {
  return std::vector(values, values + count);
}

inline int axis_of(int64_t axis, const Dims& shape) {
  return static_cast<int>(axis < 0 ? axis + shape.size() : axis);
}

inline Order order_of(const char* name) {
  return name != nullptr && std::toupper(name[0]) == 'C' ? Order::CRD : Order::DCR;
}

// `define` is the oracle's depth_to_space or space_to_depth.
template <class Define>
Dense depth_op(const Define& define, const Dims& shape, Dims block, std::string layout,
               Order order) {
  for (char& letter : layout) letter = static_cast<char>(std::toupper(letter));
  while (block.size() < shape.size() - (layout[0] == 'N' ? 2 : 1)) block.push_back(block[0]);
  return {define(shape, block, layout, order)};
}

template <class Define>
Dense pixel_op(const Define& define, const Dims& shape, int64_t factor) {
  const std::string layout = std::string(shape.size() - 3, 'N') + "CHW";
  return {define(shape, {factor, factor}, layout, Order::CRD)};
}

inline Margins margins_of(const std::vector<int64_t>& values) {
  Margins margins;
  for (size_t i = 0; i < values.size(); i += 2) margins.push_back({values[i], values[i + 1]});
  return margins;
}

// Finds a -1 by cancelling common factors, since a sparse tensor's size may exceed 64 bits.
inline Dims resolved(Dims shape, Dims asked) {
  const auto unknown = std::find(asked.begin(), asked.end(), -1);
  if (unknown == asked.end()) return asked;
  *unknown = 1;
  for (int64_t size : asked) {
    for (int64_t& rest : shape) {
      const int64_t common = std::gcd(rest, size);
      rest /= common;
      size /= common;
    }
  }
  *unknown = product(shape);
  return asked;
}

inline Dims flattened(const Dims& shape, int64_t start, int64_t end) {
  if (shape.empty()) return {1};
  Dims result;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axis <= axis_of(start, shape) || axis > axis_of(end, shape)) result.push_back(1);
    result[result.size() - 1] *= shape[axis];
  }
  return result;
}

inline constexpr std::array kPatterns = {
    "... (p q) -> q ... p", "(a p) ... (b q) -> (q a) (... p b)", "p q ... -> (... q) 1 p"};

// One of kPatterns, parsed by hand. The factors start as the axes, and a split adds one.
inline oracle::Pattern parsed(std::string_view text, const Dims& shape, int64_t p, int64_t q) {
  oracle::Pattern pattern{shape, {}, {}};
  for (int axis = 0; axis < shape.size(); ++axis) pattern.left.push_back({axis});
  const auto split = [&](int axis, int64_t inner) {
    pattern.left[axis].push_back(pattern.extents.size());
    pattern.extents[axis] /= inner;
    pattern.extents.push_back(inner);
    return pattern.left[axis][1];
  };
  const auto axes = [](int begin, int end, const Dims& more) {
    Dims group;
    for (int axis = begin; axis < end; ++axis) group.push_back(axis);
    for (const int64_t factor : more) group.push_back(factor);
    return group;
  };
  const int last = shape.size() - 1;
  if (text == kPatterns[0]) {
    pattern.right = {{split(last, shape[last] / p)}};
    for (int axis = 0; axis <= last; ++axis) pattern.right.push_back({axis});
  } else if (text == kPatterns[1]) {
    pattern.right = {{split(last, q), 0}, axes(1, last, {split(0, p), last})};
  } else {
    pattern.right = {axes(2, last + 1, {1}), {}, {0}};
  }
  return pattern;
}

inline constexpr const char* kRepeatPattern = "a ... -> (q a) ... p";

inline oracle::Pattern parsed_repeat(const Dims& shape, int64_t p, int64_t q) {
  oracle::Pattern pattern{shape, {}, {}};
  for (int axis = 0; axis < shape.size(); ++axis) pattern.left.push_back({axis});
  pattern.extents.push_back(p);
  pattern.extents.push_back(q);
  pattern.right = pattern.left;
  pattern.right[0] = {shape.size() + 1, 0};
  pattern.right.push_back({shape.size()});
  return pattern;
}

// Counted from 0. Without a list, all of them.
inline Dims axes_of(const Dims& given, int rank) {
  Dims axes;
  for (int i = 0; i < (given.empty() ? rank : given.size()); ++i) {
    axes.push_back(given.empty() ? i : (given[i] + rank) % rank);
  }
  return axes;
}

// One number stands for as many as are needed.
inline Dims stretched(Dims numbers, int count) {
  while (numbers.size() < count) numbers.push_back(numbers[0]);
  return numbers;
}

inline Dense rolled(const Dims& shape, const Dims& shifts, const Dims& axes) {
  if (shifts.empty()) return {oracle::roll(shape, {0}, {})};
  if (axes.empty()) return {oracle::roll(shape, shifts, {})};
  return {oracle::roll(shape, stretched(shifts, axes.size()),
                       stretched(axes_of(axes, shape.size()), shifts.size()))};
}

inline Dense expanded(const Dims& shape, const Dims& axes) {
  std::vector<int64_t> sizes(shape.begin(), shape.end());
  Dims places = axes.empty() ? axes : axes_of(axes, shape.size() + axes.size());
  std::sort(places.begin(), places.end());
  for (const int64_t place : places) sizes.insert(sizes.begin() + place, 1);
  return {oracle::reshape(shape, sizes)};
}

inline Dense squeezed(const Dims& shape, const Dims& axes) {
  const Dims places = axes_of(axes, shape.size());
  Dims sizes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 || std::count(places.begin(), places.end(), axis) == 0)
      sizes.push_back(shape[axis]);
  }
  return {oracle::reshape(shape, sizes)};
}

inline Dense windowed(const Dims& shape, const Dims& sizes, const Dims& steps, Dims axes) {
  if (axes.empty()) {
    for (int axis = -sizes.size(); axis < 0; ++axis) axes.push_back(axis);
  }
  return {oracle::windows(shape, stretched(sizes, axes.size()),
                          stretched(steps.empty() ? Dims{1} : steps, axes.size()),
                          axes_of(axes, shape.size()))};
}

// A join of one tensor with itself, and then a definition on that.
inline Dense joined(const oracle::Join& join, const oracle::Definition& then) {
  return {{then.shape, [=](const Dims& out, Dims& in) {
             Dims middle;
             return then.source(out, middle) && join.source(middle, in) >= 0;
           }}};
}

inline Dense joined(const oracle::Join& join) { return joined(join, oracle::copy(join.shape)); }

inline std::byte* element(const DLTensor& tensor, const Dims& index) {
  int64_t place = 0;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    place = tensor.strides != nullptr ? place + index[axis] * tensor.strides[axis]
                                      : place * tensor.shape[axis] + index[axis];
  }
  return static_cast<std::byte*>(tensor.data) + tensor.byte_offset +
         place * element_bytes(tensor.dtype);
}

// For the types that can be converted.
inline DType dtype_of(DLDataType dtype) {
  if (dtype.code == kDLBfloat) return bfloat16;
  if (dtype.code == 6) return bool8;
  if (dtype.code == 10) return float8_e4m3fn;
  if (dtype.code == 12) return float8_e5m2;
  if (dtype.code == kDLFloat) return dtype.bits == 16 ? float16 : float32;
  return {dtype.code == kDLInt ? DType::Kind::Int : DType::Kind::UInt, dtype.bits / 8};
}

inline Convert convert_of(const restride_convert& given, const Dims& shape) {
  Convert convert{dtype_of(given.dtype),
                  {given.scale, given.scale + given.scale_count},
                  {given.bias, given.bias + given.bias_count}};
  if (given.scale_count > 1) convert.axis = axis_of(given.axis, shape);
  return convert;
}

// Each `write` returns whether `out` has the right shape.
inline bool write(const Dense& answer, const DLTensor& x, const DLTensor& out,
                  const restride_convert* given) {
  if (dims_of(out.shape, out.ndim) != answer.definition.shape) return false;
  const int64_t size = element_bytes(out.dtype);
  Dims from;
  for_each_index(answer.definition.shape, [&](const Dims& to) {
    if (!answer.definition.source(to, from)) {
      std::fill_n(element(out, to), size, answer.padding);
    } else if (given == nullptr) {
      std::memcpy(element(out, to), element(x, from), size);
    } else {
      const Convert convert = convert_of(*given, dims_of(x.shape, x.ndim));
      oracle::convert(convert, from, dtype_of(x.dtype), element(x, from), element(out, to));
    }
  });
  return true;
}

// An index in range is not negative, so its low bytes are the narrower integer.
inline bool write(const Sparse& answer, const DLTensor& x, const DLTensor& out,
                  const restride_convert* /*given*/) {
  if (dims_of(out.shape, out.ndim) != Dims{x.shape[0], answer.new_rank}) return false;
  for (int64_t entry = 0; entry < x.shape[0]; ++entry) {
    Dims index = std::vector<int64_t>(x.shape[1]);
    for (int axis = 0; axis < index.size(); ++axis) {
      std::memcpy(&index[axis], element(x, {entry, axis}), element_bytes(x.dtype));
    }
    Dims new_index = answer.new_index(index);
    for (int axis = 0; axis < answer.new_rank; ++axis) {
      std::memcpy(element(out, {entry, axis}), &new_index[axis], element_bytes(out.dtype));
    }
  }
  return true;
}

}  // namespace restride::test::answers
