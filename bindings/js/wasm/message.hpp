// How calls cross between JavaScript and C++: as lists of doubles. src/message.ts is the other end.
// A list is its length and then its items; text is a list of UTF-8 bytes; a tensor or a plan is
// its address; an optional value is a list of none or one.
#pragma once

#include <algorithm>
#include <forward_list>
#include <variant>

#include "base/check.hpp"
#include "ops/call.hpp"

namespace restride::js {

// A dtype is its place here, and in src/arrays.ts.
inline constexpr DType kDTypes[] = {int8,   uint8,   int16,    uint16,        int32,
                                    uint32, int64,   uint64,   float32,       float64,
                                    bool8,  float16, bfloat16, float8_e4m3fn, float8_e5m2};

// A fused function's plan, and its last inputs, which are the same in every run.
struct BoundPlan {
  Plan plan;
  std::vector<Tensor> fixed_inputs;
};

// What JavaScript owns until it calls `release`.
using Object = std::variant<Tensor, BoundPlan>;

// Each `read` takes the next value. JavaScript has checked that it has the right type.
class Request {
 public:
  explicit Request(const double* values) : next_(values) {}

  template <class T>
  T take() {
    T value;
    read(value);
    return value;
  }
  template <class T>
  T& handle() {
    return *reinterpret_cast<T*>(take<uintptr_t>());
  }
  const Tensor& tensor() { return std::get<Tensor>(handle<Object>()); }

  // Their text lasts as long as the request.
  std::vector<Argument> arguments(const Op& op) {
    std::vector<Argument> all;
    all.reserve(kMaxParameters);
    for (const Parameter& parameter : op.parameters()) {
      all.push_back(take<bool>() ? argument(parameter.type) : default_argument(parameter));
    }
    return all;
  }

 private:
  Argument argument(Type type) {
    switch (type) {
      case Type::Integer:
        return take<Size>();
      case Type::Block:
      case Type::Integers:
      case Type::OneOrMore:
        return take<Shape>();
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
        return TensorArgument{take<int>(), take<double>()};
    }
    return {};
  }

  template <class Number>
  requires std::is_arithmetic_v<Number>
  void read(Number& value) { value = static_cast<Number>(*next_++); }

  template <class List>
  requires requires(List list) { list.push_back({}); }
  void read(List& list) {
    for (auto count = take<int>(); count > 0; --count) {
      list.push_back(take<std::remove_cvref_t<decltype(list[0])>>());
    }
  }

  template <class T>
  void read(std::optional<T>& value) {
    if (take<bool>()) value = take<T>();
  }

  void read(std::string_view& text) {
    std::string& bytes = texts_.emplace_front(take<size_t>(), '\0');
    for (char& byte : bytes) byte = static_cast<char>(take<uint8_t>());
    text = bytes;
  }
  void read(DType& dtype) { dtype = kDTypes[take<int>()]; }
  void read(Size& size) { size = take<int64_t>(); }
  void read(NamedSize& axis) { axis = {take<std::string_view>(), take<Size>()}; }
  void read(Margin& margin) { margin = {take<Size>(), take<Size>()}; }
  void read(const Tensor*& x) { x = take<bool>() ? &tensor() : nullptr; }

  void read(std::vector<Tensor>& tensors) {
    const auto count = take<size_t>();
    tensors.reserve(count);
    while (tensors.size() < count) tensors.push_back(tensor());
  }

  void read(Scalar& value) {
    enum Kind { kNumber, kColour, kBigint };
    const auto kind = take<int>();
    if (kind == kNumber) value = take<double>();
    if (kind == kColour) value = take<std::vector<double>>();
    if (kind != kBigint) return;
    const auto high = take<int64_t>();
    const uint64_t bits = static_cast<uint64_t>(high) << 32 | take<uint64_t>();
    value = high < 0 ? Scalar(static_cast<int64_t>(bits)) : Scalar(bits);
  }

  void read(Convert& convert) {
    read(convert.dtype);
    read(convert.double_scale);
    read(convert.double_bias);
    read(convert.axis);
  }

  void read(Options& options) {
    if (take<bool>()) options.out = tensor();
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
  static constexpr size_t kMaxErrorBytes = 8192;
  Reply() { values_.reserve(kMaxErrorBytes + 2); }

  // A reply starts with an optional error.
  void start(std::optional<std::string_view> error = {}) {
    values_.clear();
    objects_.clear();
    put(error.has_value());
    if (error) put_text(error->substr(0, kMaxErrorBytes));
  }
  const double* finish() {
    for (auto& object : objects_) static_cast<void>(object.release());
    return values_.data();
  }

  template <class Number>
  requires std::is_arithmetic_v<Number>
  void put(Number number) { values_.push_back(static_cast<double>(number)); }
  template <class List>
  void put_list(const List& items) {
    put(items.size());
    for (const auto& item : items) put(item);
  }
  void put_address(const void* pointer) { put(reinterpret_cast<uintptr_t>(pointer)); }
  void put_text(std::string_view text) {
    put(text.size());
    for (const char byte : text) put(static_cast<uint8_t>(byte));
  }
  void put_shape(std::span<const int64_t> shape) {
    for (const int64_t size : shape) {
      if (size >> 53 != 0) fail("{} has a size that JavaScript cannot hold", Dims(shape));
    }
    put_list(shape);
  }
  template <class T>
  void put_object(T&& object) {
    put_address(objects_.emplace_back(std::make_unique<Object>(std::forward<T>(object))).get());
  }
  // A tensor ends with its device, and the address of its elements if they lie in order on the
  // host.
  void put(const Tensor& x) {
    put_description(x.dtype(), x.shape());
    put_object(x);
    put(&x.device() == &host());
    put_address(&x.device() == &host() && x.spec().is_contiguous() ? x.address().pointer()
                                                                   : nullptr);
  }
  void put(Value stand_in) {
    put_description(stand_in.dtype(), stand_in.extents());
    put(stand_in.id());
  }

 private:
  void put_description(DType dtype, std::span<const int64_t> shape) {
    put(std::find(std::begin(kDTypes), std::end(kDTypes), dtype) - kDTypes);
    put_shape(shape);
  }

  std::vector<double> values_;
  std::vector<std::unique_ptr<Object>> objects_;
};

}  // namespace restride::js
