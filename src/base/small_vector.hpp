#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "base/noinline.hpp"

namespace restride {

// A vector that allocates only past kInline values. Planning makes many short lists, and on a small
// tensor their allocations would cost more than the move.
template <class T, int kInline = 8>
class SmallVector {
 public:
  using value_type = T;

  SmallVector() {}  // NOLINT(modernize-use-equals-default): the slots stay uninitialised.
  SmallVector(int count, const T& value) { std::fill_n(extend(count), count, value); }
  // These delegate, so that the destructor runs if a value fails to be copied.
  SmallVector(std::initializer_list<T> values) : SmallVector() { append(values); }
  template <class Range>
  requires std::convertible_to<typename Range::value_type, T> SmallVector(const Range& values)
      : SmallVector() {
    append(values);
  }
  SmallVector(const SmallVector& other) : SmallVector() {
    if (kCopiesWhole && other.capacity_ == kInline) {
      size_ = other.size_;
      std::memcpy(inline_, other.inline_, sizeof inline_);
    } else {
      append(other);
    }
  }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { release(); }

  SmallVector& operator=(SmallVector other) noexcept {
    release();
    take(other);
    return *this;
  }

  int size() const { return size_; }
  int capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::ptrdiff_t i) { return data_[i]; }
  const T& operator[](std::ptrdiff_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void reserve(int count) {
    if (count > capacity_) grow(count);
  }
  void push_back(T value) {
    if (size_ == capacity_) grow(size_ + 1);
    new (end()) T(std::move(value));
    ++size_;
  }
  // Unlike std::vector's, it does not first zero the value.
  T& emplace_back() {
    if (size_ == capacity_) grow(size_ + 1);
    new (end()) T;
    return data_[size_++];
  }
  void pop_back() { truncate(size_ - 1); }
  // Adds `count` values that are not set, and returns the first.
  T* extend(int count) {
    static_assert(std::is_trivially_copyable_v<T>);
    reserve(size_ + count);
    return data_ + std::exchange(size_, size_ + count);
  }
  // `values` must be no view of this vector.
  template <class Range>
  void append(const Range& values) {
    const int count = size_ + static_cast<int>(values.size());
    reserve(count);
    std::uninitialized_copy(values.begin(), values.end(), end());
    size_ = count;
  }
  void insert(int place, T value) {
    for (T& later : std::span(*this).subspan(place)) std::swap(later, value);
    push_back(std::move(value));
  }
  void clear() { truncate(0); }
  void truncate(int count) {
    std::destroy(begin() + count, end());
    size_ = count;
  }
  void erase(int place) {
    std::move(begin() + place + 1, end(), begin() + place);
    pop_back();
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  // A copy of a small fixed size is a few moves, where one of `size_` values is a call.
  static constexpr bool kCopiesWhole = std::is_trivially_copyable_v<T> && sizeof(T[kInline]) <= 256;

  T* inline_data() { return reinterpret_cast<T*>(inline_); }

  void release() {
    std::destroy(begin(), end());
    if (capacity_ > kInline) std::allocator<T>().deallocate(data_, capacity_);
  }

  void take(SmallVector& other) {
    capacity_ = std::exchange(other.capacity_, kInline);
    size_ = other.size_;
    data_ = inline_data();
    if (capacity_ > kInline) {
      data_ = std::exchange(other.data_, other.inline_data());
      other.size_ = 0;
    } else if constexpr (kCopiesWhole) {
      std::memcpy(inline_, other.inline_, sizeof inline_);
    } else {
      std::uninitialized_move(other.begin(), other.end(), data_);
    }
    other.clear();
  }

  RESTRIDE_NOINLINE void grow(int count) {
    const int capacity = std::max({2 * capacity_, count, 4});
    T* larger = std::allocator<T>().allocate(capacity);
    std::uninitialized_move(begin(), end(), larger);
    release();
    data_ = larger;
    capacity_ = capacity;
  }

  T* data_ = inline_data();
  int size_ = 0;
  int capacity_ = kInline;
  alignas(T) std::byte inline_[sizeof(T[kInline])];
};

}  // namespace restride
