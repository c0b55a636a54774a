#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>

#include "restride/error.hpp"

namespace restride {

inline constexpr int kMaxRank = 32;

/// One number per axis: a shape, strides or a list of axes. Never allocates.
class Dims {
 public:
  using value_type = int64_t;

  /// A number in braces. It may be of any integer type, where int64_t would refuse a size_t.
  struct Number {
    template <std::convertible_to<int64_t> T>
    requires(!std::floating_point<T>) Number(const T& number)
        : value(static_cast<int64_t>(number)) {}
    int64_t value;
  };

  // Slots past size() are neither set nor copied, so that small ranks are cheap.
  Dims() {}  // NOLINT(modernize-use-equals-default)
  Dims(const Dims& other) { *this = other; }
  Dims(std::initializer_list<Number> values) {
    for (const Number number : values) push_back(number.value);
  }
  /// From any container of integers, such as std::vector or std::span.
  template <class Range>
  requires std::integral<typename Range::value_type> Dims(const Range& values) {
    for (const auto value : values) push_back(static_cast<int64_t>(value));
  }
  Dims& operator=(const Dims& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    size_ = other.size_;
    for (int i = 0; i < kMaxRank && i < size_; ++i) values_[i] = other.values_[i];
    return *this;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* begin() { return values_; }
  int64_t* end() { return values_ + size_; }
  const int64_t* begin() const { return values_; }
  const int64_t* end() const { return values_ + size_; }
  int64_t& operator[](std::ptrdiff_t axis) { return values_[axis]; }
  int64_t operator[](std::ptrdiff_t axis) const { return values_[axis]; }

  void push_back(int64_t value) {
    if (size_ == kMaxRank) throw Error("the rank exceeds the limit of 32 axes");
    values_[size_++] = value;
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a.values_[i] != b.values_[i]) return false;
    }
    return true;
  }

 private:
  int size_ = 0;
  int64_t values_[kMaxRank];
};

/// An argument that takes `2` as well as `{2, 3}`.
class IntOrDims : public Dims {
 public:
  using Dims::Dims;
  IntOrDims() = default;
  IntOrDims(const Dims& values) : Dims(values) {}
  IntOrDims(int64_t value) : Dims{value} {}
};

/// Axes that may be left out, as `{}`. An empty container is not that: it names no axis.
struct OptionalAxes {
  OptionalAxes() {}  // NOLINT(modernize-use-equals-default): zeroing the slots would be slow.
  OptionalAxes(std::initializer_list<Dims::Number> axes) : given(Dims(axes)) {}
  template <std::convertible_to<IntOrDims> Axes>
  OptionalAxes(const Axes& axes) : given(IntOrDims(axes)) {}

  std::optional<Dims> given;
};

/// "[1, 7, 4, 4]"
RESTRIDE_API std::string to_string(const Dims& dims);

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const Dims& dims) {
  return out << to_string(dims);
}

}  // namespace restride
