#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>

namespace restride {

// A vector of plain values that allocates only past kInline of them. Planning makes many short
// lists, and on a small tensor their allocations would cost more than the move.
template <class T, int kInline = 8>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  SmallVector() {}  // NOLINT(modernize-use-equals-default): the slots stay uninitialised.
  // These delegate, so that the destructor runs if they fail to grow a second time.
  SmallVector(int count, const T& value) : SmallVector() {
    for (int i = 0; i < count; ++i) push_back(value);
  }
  SmallVector(std::initializer_list<T> values) : SmallVector() { append(values); }
  template <class Range>
  requires std::convertible_to<typename Range::value_type, T> SmallVector(const Range& values)
      : SmallVector() {
    append(values);
  }
  SmallVector(const SmallVector& other) : SmallVector() { append(other); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { release(); }

  SmallVector& operator=(SmallVector other) noexcept {
    release();
    take(other);
    return *this;
  }

  int size() const { return size_; }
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

  void push_back(T value) {
    if (size_ == capacity_) grow();
    data_[size_++] = value;
  }
  // Adds `count` values that are not set, and returns the first.
  T* extend(int count) {
    while (capacity_ - size_ < count) grow();
    return data_ + std::exchange(size_, size_ + count);
  }
  template <class Range>
  void append(const Range& values) {
    for (const auto& value : values) push_back(value);
  }
  void insert(int place, T value) {
    push_back(value);
    std::rotate(begin() + place, end() - 1, end());
  }
  void clear() { size_ = 0; }
  void truncate(int count) { size_ = count; }
  void erase(int place) {
    std::copy(begin() + place + 1, end(), begin() + place);
    --size_;
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  T* inline_data() { return reinterpret_cast<T*>(inline_); }

  void release() {
    if (capacity_ > kInline) std::allocator<T>().deallocate(data_, capacity_);
  }

  void take(SmallVector& other) {
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, kInline);
    data_ = capacity_ > kInline ? std::exchange(other.data_, other.inline_data()) : inline_data();
    // A copy of fixed size is a few moves, where one of `size_` elements is a call.
    if (capacity_ == kInline) std::copy_n(other.inline_, sizeof inline_, inline_);
  }

  void grow() {
    T* larger = std::allocator<T>().allocate(2 * static_cast<size_t>(capacity_));
    std::copy(begin(), end(), larger);
    release();
    data_ = larger;
    capacity_ *= 2;
  }

  T* data_ = inline_data();
  int size_ = 0;
  int capacity_ = kInline;
  alignas(T) std::byte inline_[sizeof(T[kInline])];
};

}  // namespace restride
