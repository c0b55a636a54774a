// How calls cross between JavaScript and C++: as lists of doubles. src/message.ts is the other end.
// A list is its length and then its items; text is a list of UTF-8 bytes; a tensor or a plan is
// its address; an optional value is a list of none or one.
#pragma once

#include <cstdint>
#include <forward_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/check.hpp"
#include "ops/call.hpp"
#include "ops/fuse.hpp"
#include "restride/device.hpp"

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
  template <class T>
  T& handle() {
    return *reinterpret_cast<T*>(take<uintptr_t>());
  }

  // Its text lasts as long as the request.
  Argument argument(const Parameter& parameter) {
    if (!take<bool>()) return default_argument(parameter);
    switch (parameter.type) {
      case Type::Integer:
        return to_argument(take<int64_t>());
      case Type::Block:
      case Type::Integers:
      case Type::OneOrMore:
        return to_argument(take<Dims>());
      case Type::Name:
      case Type::Pattern:
        return take<std::string_view>();
      case Type::AxisSizes:
        return take<NamedSizes>();
      case Type::BlockMargins:
      case Type::AxisMargins:
        return take<MarginList>();
      case Type::Element:
        return to_argument(take<Scalar>());
      case Type::Tensor:
        break;
    }
    return {};
  }

 private:
  template <class Number>
  requires std::is_arithmetic_v<Number>
  void read(Number& value) { value = static_cast<Number>(*next_++); }

  template <class List>
  requires requires(List list) { list.push_back({}); }
  void read(List& list) {
    for (auto count = take<int64_t>(); count > 0; --count) {
      list.push_back(take<std::remove_cvref_t<decltype(list[0])>>());
    }
  }

  template <class T>
  void read(std::optional<T>& value) {
    if (take<bool>()) value = take<T>();
  }

  // A short text allocates nothing, so "release" still works when memory is full.
  void read(std::string& text) {
    text.resize(take<size_t>());
    for (char& byte : text) byte = static_cast<char>(take<uint8_t>());
  }
  void read(std::string_view& text) { text = texts_.emplace_front(take<std::string>()); }
  void read(DType& dtype) { dtype = parse_dtype(take<std::string>()); }
  void read(NamedSize& axis) { axis = {take<std::string_view>(), take<int64_t>()}; }
  void read(Margin& margin) { margin = {take<int64_t>(), take<int64_t>()}; }

  void read(std::vector<Tensor>& tensors) {
    const auto count = take<size_t>();
    tensors.reserve(count);
    while (tensors.size() < count) tensors.push_back(handle<Tensor>());
  }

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
    convert = {take<DType>()};
    read(convert.double_scale);
    read(convert.double_bias);
    read(convert.axis);
  }

  void read(Options& options) {
    if (take<bool>()) options.out = handle<Tensor>();
    read(options.convert);
    read(options.copy);
    read(options.check_indices);
  }

  const double* next_;
  std::forward_list<std::string> texts_;
};

class Reply {
 public:
  // An error's message fits in what is reserved here, so that it can say that memory is full.
  static constexpr size_t kLongestError = 8192;
  Reply() { values_.reserve(kLongestError + 1); }

  // A reply starts with an error's message, which is empty on success.
  void start(std::string_view error) {
    values_.clear();
    tensors_.clear();
    put_text(error.substr(0, kLongestError));
  }
  // From here on JavaScript owns the tensors, until it calls "release".
  const double* finish() {
    for (auto& tensor : tensors_) static_cast<void>(tensor.release());
    return values_.data();
  }

  void put(int64_t number) { values_.push_back(static_cast<double>(number)); }
  void put_address(const void* pointer) {
    put(static_cast<int64_t>(reinterpret_cast<uintptr_t>(pointer)));
  }
  void put_text(std::string_view text) {
    put(std::ssize(text));
    for (const char byte : text) put(static_cast<uint8_t>(byte));
  }
  void put(const Dims& numbers) {
    put(numbers.size());
    for (const int64_t number : numbers) put(number);
  }
  void put_shape(const Dims& shape) {
    for (const int64_t size : shape) {
      if (size >> 53 != 0) fail("{} has a size that JavaScript cannot hold", shape);
    }
    put(shape);
  }
  // A contiguous tensor gives no strides, and a stand-in no device.
  void put(const Tensor& x) {
    put_text(to_string(x.dtype()));
    put_shape(x.shape());
    x.spec().is_contiguous() ? put(0) : put(x.byte_strides());
    put_text(&x.device() == &host() ? "wasm" : is_stand_in(x) ? "" : "webgl");
    put_address(tensors_.emplace_back(std::make_unique<Tensor>(x)).get());
  }

 private:
  std::vector<double> values_;
  std::vector<std::unique_ptr<Tensor>> tensors_;
};

}  // namespace restride::js
