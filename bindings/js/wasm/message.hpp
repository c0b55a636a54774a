// How calls cross between JavaScript and C++: as lists of doubles. src/message.ts is the other end.
// A list is its length and then its items; text is a list of UTF-8 bytes; a tensor is its address;
// an optional value is a list of none or one.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "restride/restride.hpp"

namespace restride::js {

// Each `read` takes the next value. JavaScript has checked that it has the right type.
class Request {
 public:
  explicit Request(const double* values) : next_(values) {}

  template <class T>
  T take() {
    T value{};
    read(value);
    return value;
  }
  Tensor& tensor() { return *reinterpret_cast<Tensor*>(static_cast<uintptr_t>(take<int64_t>())); }

 private:
  template <class Number>
  requires std::is_arithmetic_v<Number>
  void read(Number& value) { value = static_cast<Number>(*next_++); }

  // Dims and vectors.
  template <class List>
  requires requires(List list) { list.push_back({}); }
  void read(List& list) {
    for (auto count = take<int64_t>(); count > 0; --count) {
      list.push_back(take<typename List::value_type>());
    }
  }

  template <class T>
  void read(std::optional<T>& value) {
    if (take<bool>()) value = take<T>();
  }

  // A short text allocates nothing, so "release" still works when memory is full.
  void read(std::string& text) {
    for (auto count = take<int64_t>(); count > 0; --count)
      text += static_cast<char>(take<uint8_t>());
  }
  void read(DType& dtype) { dtype = parse_dtype(take<std::string>()); }
  void read(Layout& layout) { layout = parse_layout(take<std::string>()); }
  void read(Order& order) { order = parse_order(take<std::string>()); }
  void read(AxisSize& axis) { axis = {take<std::string>(), take<int64_t>()}; }
  void read(std::array<int64_t, 2>& margin) { margin = {take<int64_t>(), take<int64_t>()}; }

  // A number, or a bigint as its high and low halves.
  void read(Scalar& value) {
    const auto parts = take<std::vector<double>>();
    if (parts.size() == 1) {
      value = parts[0];
      return;
    }
    const uint64_t bits = static_cast<uint64_t>(static_cast<int64_t>(parts[0])) << 32 |
                          static_cast<uint64_t>(parts[1]);
    value = parts[0] < 0 ? Scalar(static_cast<int64_t>(bits)) : Scalar(bits);
  }

  void read(Convert& convert) {
    convert = {take<DType>(), take<std::vector<float>>(), take<std::vector<float>>(),
               take<std::optional<int64_t>>()};
  }

  void read(Options& options) {
    if (take<bool>()) options.out = tensor();
    read(options.convert);
    read(options.copy);
    read(options.check_indices);
  }

  const double* next_;
};

// Of fixed size, so that it can also say that memory is full.
class Reply {
 public:
  const double* data() const { return values_.data(); }
  void clear() { size_ = 0; }

  void put(int64_t number) { values_[size_++] = static_cast<double>(number); }
  void put_address(const void* pointer) {
    put(static_cast<int64_t>(reinterpret_cast<uintptr_t>(pointer)));
  }
  void put_text(std::string_view text) {
    text = text.substr(0, values_.size() - size_ - 1);
    put(std::ssize(text));
    for (const char byte : text) put(static_cast<uint8_t>(byte));
  }
  void put(const Dims& shape) {
    put(shape.size());
    for (const int64_t size : shape) {
      if (size >> 53 != 0)
        throw Error(to_string(shape) + " has a size that JavaScript cannot hold");
      put(size);
    }
  }
  // JavaScript owns the new handle until it calls "release".
  void put(const Tensor& tensor) {
    put_text(to_string(tensor.dtype()));
    put(tensor.shape());
    put_text(&tensor.device() == &host() ? "wasm" : "webgl");
    put_address(new Tensor(tensor));
  }
  void put(const SparseResult& result) {
    put(result.shape);
    put(result.indices);
  }

 private:
  // Only an error's message can fill this. A result has at most two shapes and two names.
  std::array<double, 8192> values_{};
  size_t size_ = 0;
};

}  // namespace restride::js
